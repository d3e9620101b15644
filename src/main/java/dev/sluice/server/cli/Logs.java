package dev.sluice.server.cli;

import static java.util.Objects.requireNonNull;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.server.cli.log.LogLine;
import dev.sluice.server.cli.log.LogReader;
import dev.sluice.server.cli.log.TimeOrder;
import dev.sluice.support.io.Heap;
import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The arguments that name access logs, and the reading of those logs in time order. */
@RegisterForReflection
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class Logs {
    /** Plays one request. It throws {@link BadInputException} to have the line skipped. */
    interface Player {
        void play(Request request, LogLine line);
    }

    @Option(
            names = "--trusted-proxies",
            paramLabel = "RANGES",
            description =
                    "The addresses to pass over in a list of forwarded ones. The default is loopback and the private ranges.")
    String trustedProxies = AddressRanges.PRIVATE;

    @Parameters(
            arity = "1..*",
            paramLabel = "LOG",
            description =
                    "A log of nginx, Apache, Caddy, Traefik, HAProxy, Envoy or an AWS load balancer, or JSON Lines. A name that ends in .gz is unpacked, and - is standard input.")
    List<String> names;

    /**
     * Reads the logs, and gives {@code use} a way to play them as often as it likes. Returns how many lines were
     * skipped, after naming the first few on {@code err}.
     */
    @SuppressWarnings("SystemConsoleNull") // Only JDK 22 to 24 return a console when there is no terminal.
    long read(RuleSet rules, PrintWriter err, boolean quietly, Consumer<Consumer<Player>> use) {
        Progress progress = new Progress(err, System.console() != null && !quietly);
        LogReader reader = new LogReader(
                new TrustedProxies(new AddressRanges(List.of(trustedProxies.split(",", -1)))), rules.attributes());
        try (TimeOrder lines = new TimeOrder(Math.min(Heap.usableBytes() / 8, 64 << 20))) {
            for (String log : names) {
                reader.read(log, line -> {
                    lines.add(line);
                    progress.step("Read");
                });
            }
            AtomicInteger passes = new AtomicInteger();
            use.accept(player -> {
                boolean first = passes.getAndIncrement() == 0;
                lines.forEach(line -> {
                    try {
                        player.play(line.request(rules), line);
                    } catch (BadInputException e) {
                        if (first) {
                            reader.skip(line.number(), e.getMessage());
                        }
                    }
                    progress.step("Replayed");
                });
            });
        } catch (UncheckedIOException e) {
            throw new BadInputException(
                    "Cannot sort in the temporary folder: " + Words.of(requireNonNull(e.getCause())));
        } finally {
            progress.end();
            reader.reportSkipped(err);
        }
        return reader.skipped();
    }
}
