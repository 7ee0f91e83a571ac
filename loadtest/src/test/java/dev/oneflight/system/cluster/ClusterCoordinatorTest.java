package dev.oneflight.system.cluster;

import dev.oneflight.loadtest.rig.RedisRig;

class ClusterCoordinatorTest extends CoordinatorContract {
  @Override
  RedisRig rig() {
    return CLUSTER.get();
  }
}
