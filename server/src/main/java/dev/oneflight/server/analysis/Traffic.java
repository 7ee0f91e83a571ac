package dev.oneflight.server.analysis;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.collect.Multiset;
import com.google.common.primitives.ImmutableLongArray;
import dev.oneflight.server.config.Policy;
import dev.oneflight.server.identity.Identity;
import dev.oneflight.server.identity.Unshared;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A log's requests in the order of their lines, by column: some 50 bytes each. */
final class Traffic {
  private static final int LINES_SHOWN = 5;
  private static final int MAX_REASONS = 20;

  /** The requests under one policy. */
  static final class Keys {
    final Policy policy;

    /** The first 64 bits of each fingerprint. */
    final ImmutableLongArray.Builder fingerprints = ImmutableLongArray.builder();

    final BitSet shared = new BitSet();
    final Map<String, Long> unshared = new TreeMap<>();

    Keys(Policy policy) {
      this.policy = policy;
    }

    private void add(int request, Identity identity, boolean scoped) {
      Unshared reason = identity.unshared(policy.share(), Policy.Share.AUTO, false);
      fingerprints.add(identity.fingerprint().a());
      if (policy.requireScope() && !scoped) {
        unshared.merge("no_scope", 1L, Long::sum);
      } else if (reason == null || reason == Unshared.OBSERVE) {
        shared.set(request);
      } else {
        unshared.merge(reason.label(), 1L, Long::sum);
      }
    }
  }

  final List<Keys> keys;
  final ImmutableLongArray.Builder lines = ImmutableLongArray.builder();
  final ImmutableLongArray.Builder times = ImmutableLongArray.builder();
  final ImmutableLongArray.Builder latencies = ImmutableLongArray.builder();
  final ImmutableLongArray.Builder tokens = ImmutableLongArray.builder();
  final List<String> models = new ArrayList<>();
  final Multiset<Field> present = EnumMultiset.create(Field.class);
  int withTokens;

  /** Whether a gzip stream ended too soon. */
  boolean cutShort;

  private final Interner<String> modelNames = Interners.newStrongInterner();
  private final Map<String, Report.Unreadable> unreadable = new LinkedHashMap<>();

  Traffic(List<Policy> policies) {
    keys = policies.stream().map(Keys::new).toList();
  }

  int size() {
    return models.size();
  }

  List<Report.Unreadable> unreadable() {
    return List.copyOf(unreadable.values());
  }

  void add(long line, Sighting request) {
    for (int i = 0; i < keys.size(); i++) {
      keys.get(i).add(size(), request.identities().get(i), request.present().contains(Field.SCOPE));
    }
    lines.add(line);
    times.add(request.time());
    latencies.add(request.latency());
    tokens.add(request.tokens());
    models.add(modelNames.intern(request.identities().get(0).model()));
    present.addAll(request.present());
    withTokens += request.hasTokens() ? 1 : 0;
  }

  void addUnreadable(long line, String message) {
    // A place within the body would make each line's reason its own.
    int place = message.indexOf(" at line ");
    String reason = place < 0 ? message : message.substring(0, place);
    reason = unreadable.size() < MAX_REASONS || unreadable.containsKey(reason) ? reason : "other";
    Report.Unreadable before =
        unreadable.getOrDefault(reason, new Report.Unreadable(reason, 0, new ArrayList<>()));
    if (before.firstLines().size() < LINES_SHOWN) {
      before.firstLines().add(line);
    }
    unreadable.put(reason, new Report.Unreadable(reason, before.count() + 1, before.firstLines()));
  }
}
