package dev.oneflight.server.config;

import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** A mapping in the config file whose keys have been checked. */
record Section(Value place, Map<String, Value> values) {
  Optional<Value> find(String key) {
    return Optional.ofNullable(values.get(key));
  }

  <T> T get(String key, Function<Value, T> read, T otherwise) {
    return find(key).map(read).orElse(otherwise);
  }

  Value required(String key) {
    return find(key).orElseThrow(() -> place.error("needs '" + key + "'"));
  }

  /** The value at {@code key}, or a blank one. */
  Value part(String key) {
    return find(key).orElseGet(() -> new Value(place.file(), place.line(), key, null));
  }
}
