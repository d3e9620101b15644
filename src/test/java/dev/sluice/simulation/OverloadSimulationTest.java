package dev.sluice.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.support.time.Micros;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("long")
class OverloadSimulationTest {
    /** Set this property to try more seeds than a build has time for. */
    private static final int SEEDS = Integer.getInteger("seeds", 1);

    enum Overload {
        STEADY,
        FROM_THE_START,
        CAPACITY_HALVES,
        CAPACITY_TRIPLES,
        THREE_NODES,
        MANY_CONNECTIONS,
        MANY_CONNECTIONS_FROM_THE_START
    }

    enum Change {
        TENFOLD_SURGE,
        THREE_TIMES_SLOWER,
        TEN_TIMES_SLOWER,
        BUSY_FROM_THE_START
    }

    static Stream<Arguments> overloads() {
        // A steady latency of twice the queue's wait cannot be probed without refusals, so it is left alone.
        return cases(Overload.values(), ModelBackend.Kind.values())
                .filter(each -> each.get()[0] != Overload.MANY_CONNECTIONS_FROM_THE_START
                        || each.get()[2] != OverloadSimulation.Lengths.LONG);
    }

    static Stream<Arguments> changes() {
        return cases(Change.values(), ModelBackend.Kind.WORKERS);
    }

    static Stream<Arguments> lightLoads() {
        return cases(new Integer[] {1, 3}, ModelBackend.Kind.values());
    }

    private static Stream<Arguments> cases(Object[] events, ModelBackend.Kind... kinds) {
        Stream.Builder<Arguments> all = Stream.builder();
        for (Object event : events) {
            for (ModelBackend.Kind kind : kinds) {
                for (OverloadSimulation.Lengths lengths : OverloadSimulation.Lengths.values()) {
                    LongStream.rangeClosed(1, SEEDS).forEach(seed -> all.add(Arguments.of(event, kind, lengths, seed)));
                }
            }
        }
        return all.build();
    }

    /** Short requests get few workers, so that half a minute of them is quick to simulate. */
    private static int workers(OverloadSimulation.Lengths lengths) {
        return lengths == OverloadSimulation.Lengths.SHORT ? 8 : lengths == OverloadSimulation.Lengths.EVEN ? 16 : 30;
    }

    @ParameterizedTest
    @MethodSource("overloads")
    void anOverloadedBackendStaysBusyAndServesPoliteClients(
            Overload overload, ModelBackend.Kind kind, OverloadSimulation.Lengths lengths, long seed) {
        int workers =
                (overload == Overload.THREE_NODES || overload == Overload.CAPACITY_HALVES ? 2 : 1) * workers(lengths);
        var world = new OverloadSimulation(seed, kind, lengths, workers, overload == Overload.THREE_NODES ? 3 : 1);
        // Polite clients send a third of the least capacity that the backend will have.
        world.politeRate /= overload == Overload.CAPACITY_HALVES ? 2 : 1;
        double fiveTimes = 5 * workers / lengths.mean();
        if (!overload.name().endsWith("FROM_THE_START")) {
            world.run((long) (1_000 / world.politeRate));
        }
        if (overload.name().startsWith("MANY_CONNECTIONS")) {
            world.connect(5 * workers);
        } else {
            world.greedyRate = fiveTimes;
        }
        world.settle();
        if (overload == Overload.CAPACITY_HALVES || overload == Overload.CAPACITY_TRIPLES) {
            world.backend.resize(overload == Overload.CAPACITY_HALVES ? workers / 2 : 3 * workers);
            world.settle();
        }
        OverloadSimulation.Result result = world.measure(() -> world.runAtLeast(5 * Micros.SECOND, 4_000));
        assertThat(result.utilization()).isGreaterThanOrEqualTo(0.85);
        assertThat(result.served()).isGreaterThanOrEqualTo(0.99);
        assertThat(result.slowdown()).isLessThanOrEqualTo(3);
    }

    static Stream<Arguments> slowFloods() {
        return Stream.of(200, 350, 400, 600)
                .flatMap(connections ->
                        LongStream.rangeClosed(1, SEEDS).mapToObj(seed -> Arguments.of(connections, seed)));
    }

    /** Sluice has seen no healthy time to compare with, and such a flood soon sends only as fast as it is answered. */
    @ParameterizedTest
    @MethodSource("slowFloods")
    void aFloodThatBuildsUpFromTheStartIsHeldBack(int connections, long seed) {
        var world = new OverloadSimulation(seed, ModelBackend.Kind.WORKERS, OverloadSimulation.Lengths.EVEN, 4, 1);
        world.politeRate /= 5;
        world.connectSlowly(connections, 1_500 * Micros.MILLI);
        world.settle();

        OverloadSimulation.Result result = world.measure(() -> world.runAtLeast(5 * Micros.SECOND, 4_000));

        assertThat(result.utilization()).isGreaterThanOrEqualTo(0.85);
        assertThat(result.served()).isGreaterThanOrEqualTo(0.99);
        assertThat(result.slowdown()).isLessThanOrEqualTo(3);
    }

    @ParameterizedTest
    @MethodSource("changes")
    void aBackendWithRoomLosesHardlyAnyRequests(
            Change change, ModelBackend.Kind kind, OverloadSimulation.Lengths lengths, long seed) {
        var world = new OverloadSimulation(seed, kind, lengths, workers(lengths), 1);
        world.backend.resize(100 * workers(lengths));
        if (change != Change.BUSY_FROM_THE_START) {
            world.run((long) (1_000 / world.politeRate));
        }
        switch (change) {
            case TENFOLD_SURGE, BUSY_FROM_THE_START -> world.politeRate *= 10;
            case THREE_TIMES_SLOWER -> world.slowness = 3;
            case TEN_TIMES_SLOWER -> world.slowness = 10;
        }
        OverloadSimulation.Result result = world.measure(world::settle);
        assertThat(result.served()).isGreaterThan(0.99);
    }

    @ParameterizedTest
    @MethodSource("lightLoads")
    void underSteadyLightLoadNothingWaits(
            int nodes, ModelBackend.Kind kind, OverloadSimulation.Lengths lengths, long seed) {
        var world = new OverloadSimulation(seed, kind, lengths, workers(lengths), nodes);
        OverloadSimulation.Result result = world.measure(() -> world.run((long) (20_000 / world.politeRate)));
        assertThat(result.served()).isEqualTo(1);
        assertThat(result.delayed()).isZero();
    }
}
