package dev.oneflight.server.flight;

import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A flight's watchers, grouped by loop so that a change costs one task per loop, not per reader.
 */
final class Watchers {
  private static final Group[] NONE = {};

  private volatile Group[] groups = NONE;

  synchronized void add(Executor loop, Runnable watcher) {
    for (Group group : groups) {
      if (group.loop == loop) {
        group.members.add(watcher);
        return;
      }
    }
    Group[] more = Arrays.copyOf(groups, groups.length + 1);
    more[groups.length] = new Group(loop);
    more[groups.length].members.add(watcher);
    groups = more;
  }

  synchronized void remove(Executor loop, Runnable watcher) {
    for (Group group : groups) {
      if (group.loop == loop && group.members.remove(watcher) && group.members.isEmpty()) {
        groups =
            groups.length == 1
                ? NONE
                : Arrays.stream(groups).filter(other -> other != group).toArray(Group[]::new);
      }
    }
  }

  void wake() {
    for (Group group : groups) {
      if (group.due.compareAndSet(false, true)) {
        group.loop.execute(group);
      }
    }
  }

  private static final class Group implements Runnable {
    final Executor loop;
    final AtomicBoolean due = new AtomicBoolean();

    /** Touched only on {@code loop}. */
    final Set<Runnable> members = new LinkedHashSet<>(2);

    Group(Executor loop) {
      this.loop = loop;
    }

    @Override
    public void run() {
      due.set(false);
      // A copy, because a watcher that is done removes itself.
      for (Runnable member : members.toArray(new Runnable[0])) {
        member.run();
      }
    }
  }
}
