package dev.sluice.server.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.Explainer;
import dev.sluice.engine.Explanation;
import dev.sluice.http.Headers;
import dev.sluice.http.RequestHead;
import dev.sluice.http.RequestReader;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.file.RuleTest;
import dev.sluice.rules.identity.Credentials;
import dev.sluice.rules.request.AddressRanges;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.server.explain.ExplanationJson;
import dev.sluice.server.explain.ExplanationText;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.BadInputException;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.File;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@RegisterForReflection
@Command(
        name = "explain",
        sortOptions = false,
        description = "Show what each rule makes of a request, with all counters empty.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class Explain implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Option(names = "--rules", required = true, paramLabel = "FILE", description = "The rules, in YAML or JSON.")
    File rulesFile;

    @Option(names = "-X", paramLabel = "METHOD", description = "The request's method. The default is GET.")
    String method = "GET";

    @Option(
            names = "-H",
            paramLabel = "'NAME: VALUE'",
            description = "A header, which is believed as it is from a gateway.")
    List<String> headers = new ArrayList<>();

    @Option(names = "--ip", paramLabel = "ADDRESS", description = "The client's address.")
    @Nullable
    String ip;

    @Option(
            names = "--with",
            paramLabel = "NAME=VALUE",
            description = "Any other attribute, such as body.username=ana, or the cost.")
    Map<String, String> attributes = new LinkedHashMap<>();

    @Option(names = "--json", description = "Print the explanation as JSON.")
    boolean json;

    @Parameters(paramLabel = "PATH", description = "The path, with any query.")
    String path;

    @Override
    public Integer call() {
        RuleSet rules = RuleSetReader.load(rulesFile.toPath());
        rules.warnings().forEach(warning -> command.commandLine().getErr().println(warning.text()));
        Explanation explanation =
                new Explainer(EmptyLimiter.of(rules)).explain(request(rules)).join();
        List<String> lines =
                json ? List.of(ExplanationJson.of(explanation).toString()) : ExplanationText.lines(explanation);
        lines.forEach(command.commandLine().getOut()::println);
        return 0;
    }

    private Request request(RuleSet rules) {
        if (!path.startsWith("/")) {
            throw new BadInputException("The path must start with a slash. Give the host as -H 'Host: example.com'");
        }
        Headers sent = headers();
        RequestHead head = new RequestHead(method, asBytes(path), sent.get("Host"), sent, null);
        warnOfUntrustedHeaders(rules, sent);
        try (Credentials credentials = new Credentials(Runnable::run, Runnable::run, EmptyLimiter.clock())) {
            credentials.follow(rules);
            Request request = new RequestReader(new TrustedProxies(new AddressRanges(List.of())), credentials)
                    .asSent(head, rules);
            Request known = credentials
                    .identify(request, rules, sent::get)
                    .join()
                    .copy()
                    .set(Request.IP, ip);
            attributes.forEach((name, value) -> RuleTest.set(known, name, value));
            return known;
        } catch (CompletionException e) {
            throw new BadInputException(String.valueOf(Futures.cause(e).getMessage()));
        }
    }

    private Headers headers() {
        Map<String, List<String>> byName = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (String header : headers) {
            String[] parts = header.split(":", 2);
            if (parts.length < 2) {
                throw new BadInputException("Write a header as -H 'Name: value'");
            }
            byName.computeIfAbsent(parts[0].strip(), name -> new ArrayList<>()).add(asBytes(parts[1].strip()));
        }
        return name -> byName.getOrDefault(name, List.of());
    }

    private void warnOfUntrustedHeaders(RuleSet rules, Headers sent) {
        rules.attributes().headers().stream()
                .filter(source -> sent.get(source.header()) != null && !source.isBelieved(false))
                .forEach(source -> command.commandLine()
                        .getErr()
                        .println("The proxy would ignore " + source.header()
                                + (source.isBelieved(true)
                                        ? " unless a trusted proxy sent it."
                                        : ", because the rules do not name it.")));
    }

    private static String asBytes(String text) {
        return new String(text.getBytes(UTF_8), ISO_8859_1);
    }
}
