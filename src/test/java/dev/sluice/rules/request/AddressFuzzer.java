package dev.sluice.rules.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.fuzz.Fuzzer;
import dev.sluice.support.text.BadInputException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** An address survives being written and read again, and a range contains its own start. */
public final class AddressFuzzer implements Fuzzer {
    private final TrustedProxies proxies = new TrustedProxies(new AddressRanges(List.of("10.0.0.0/8")));

    @Override
    public List<String> seeds() {
        return List.of(
                "203.0.113.7:80",
                "[2001:db8::1%eth0]:443",
                "::ffff:1.2.3.4/120",
                "64:ff9b::102:304",
                "198.51.100.1, 10.0.0.1",
                Fuzzer.utf8("١٢.٣.４.5, [Σ::1%名]"),
                "ip/24/48");
    }

    @Override
    public void accept(byte[] input) {
        String text = new String(input, UTF_8);
        Stream.of(Address.parse(text), Address.parseWithPort(text), proxies.client(List.of(text), null))
                .filter(Objects::nonNull)
                .forEach(
                        address -> assertThat(Address.parse(address.toString())).isEqualTo(address));
        try {
            var unused = IpPrefix.parse(text);
            AddressRanges ranges = AddressRanges.ofClients(List.of(text));
            assertThat(ranges.contains(AddressRanges.range(text).start())).isTrue();
        } catch (BadInputException refused) {
            assertThat(refused.getMessage()).isNotBlank();
        }
    }
}
