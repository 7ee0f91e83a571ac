package dev.oneflight.system.cluster;

import dev.oneflight.loadtest.rig.RedisRig;

class StandaloneCoordinatorTest extends CoordinatorContract {
  @Override
  RedisRig rig() {
    return STANDALONE.get();
  }
}
