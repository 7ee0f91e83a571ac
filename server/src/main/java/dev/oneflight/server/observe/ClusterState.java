package dev.oneflight.server.observe;

import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * What a node knows of Redis. Both parts are read from any thread and must not block.
 *
 * @param up whether Redis answers
 * @param leasesLost how many leases this node has lost since it started
 */
public record ClusterState(BooleanSupplier up, LongSupplier leasesLost) {}
