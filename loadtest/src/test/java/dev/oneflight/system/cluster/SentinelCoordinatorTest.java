package dev.oneflight.system.cluster;

import dev.oneflight.loadtest.rig.RedisRig;

class SentinelCoordinatorTest extends CoordinatorContract {
  @Override
  RedisRig rig() {
    return SENTINEL.get();
  }
}
