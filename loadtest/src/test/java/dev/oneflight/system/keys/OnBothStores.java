package dev.oneflight.system.keys;

import dev.oneflight.loadtest.rig.RedisRig;
import dev.oneflight.loadtest.sim.SimProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs a class's tests on one node with SQLite, and on several with Redis. */
@ParameterizedClass
@EnumSource(Site.Store.class)
abstract class OnBothStores {
  static RedisRig redis;

  @Parameter Site.Store store;
  Site site;
  SimProvider provider;

  @BeforeAll
  static void startRedis() {
    redis = RedisRig.standalone();
  }

  @AfterAll
  static void stopRedis() {
    redis.close();
  }

  @BeforeEach
  void startSite() {
    site = new Site(store, redis.url() + "?");
    provider = site.provider;
  }

  @AfterEach
  void stopSite() {
    site.close();
  }
}
