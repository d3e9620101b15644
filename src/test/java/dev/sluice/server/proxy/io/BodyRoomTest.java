package dev.sluice.server.proxy.io;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.rules.request.Address;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BodyRoomTest {
    private final List<String> events = new ArrayList<>();
    private long nanos;
    private final BodyRoom room = new BodyRoom(10, () -> nanos);

    /** The name's first letter stands for the address. */
    private BodyRoom.Claim claim(String name, long bytes) {
        return room.claim(
                Address.parse("192.0.2." + (int) name.charAt(0)),
                bytes,
                () -> events.add(name),
                () -> events.add("-" + name));
    }

    @Test
    void addressesTakeTurns() {
        List<BodyRoom.Claim> claims = Stream.of("a1", "a2", "a3", "a4", "b1", "b2", "c1")
                .map(name -> claim(name, 7))
                .toList();
        claims.get(3).close();

        Stream.of(0, 1, 4, 6, 2).forEach(i -> claims.get(i).close());

        assertThat(events).containsExactly("a1", "a2", "b1", "c1", "a3", "b2");
    }

    @Test
    void aBodyThatIsLargerThanTheRoomGetsItAloneAndWhatItDoesNotNeedIsPassedOn() {
        BodyRoom.Claim large = claim("a", 50);
        claim("b", 4);
        assertThat(events).containsExactly("a");

        large.shrinkTo(6);

        assertThat(events).containsExactly("a", "b");
    }

    @Test
    void aClaimGivesWayToAnAddressThatHasLessOrOnceItHasLastedLong() {
        claim("a1", 5);
        claim("a2", 5);
        assertThat(claim("a3", 5).insist()).isTrue();
        assertThat(claim("b", 5).insist()).isFalse();
        BodyRoom.Claim equal = claim("c", 5);
        assertThat(equal.insist()).isTrue();

        nanos += BodyRoom.PATIENCE_NANOS;

        assertThat(equal.insist()).isFalse();
        assertThat(events).containsExactly("a1", "a2", "-a1", "b", "-a2", "c");
    }

    @Test
    void aClaimThatDoesNotFitHoldsUpNoSmallerOne() {
        Stream.of("a1", "a2").forEach(name -> claim(name, 7));
        BodyRoom.Claim ofUnknownLength = claim("b", 8);
        claim("c", 2);

        ofUnknownLength.shrinkTo(1);

        assertThat(events).containsExactly("a1", "c", "b");
    }

    @Test
    void aBodyThatIsBeingForwardedKeepsItsRoom() {
        claim("a", 10).keep();
        nanos += BodyRoom.PATIENCE_NANOS;

        assertThat(claim("b", 1).insist()).isTrue();
    }
}
