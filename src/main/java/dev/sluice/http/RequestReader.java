package dev.sluice.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.engine.decision.Decision;
import dev.sluice.rules.HeaderSource;
import dev.sluice.rules.Identity;
import dev.sluice.rules.RuleSet;
import dev.sluice.rules.identity.Credentials;
import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import dev.sluice.support.tasks.Futures;
import dev.sluice.support.text.BadInputException;
import java.net.URL;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Draws a request's attributes from HTTP. Throws {@link BadInputException} where they are unclear. */
public record RequestReader(TrustedProxies proxies, Credentials credentials) {
    /** The key under which a guarded resource finds the client's name or address in its routing context. */
    public static final String CLIENT = "sluice.client";

    public static final String FORWARDED_URI = "X-Forwarded-Uri";
    public static final String FORWARDED_HOST = "X-Forwarded-Host";

    private static final String FOR = "X-Forwarded-For";
    private static final String METHOD = "X-Forwarded-Method";
    private static final String ORIGINAL_URL = "X-Original-URL";

    /** The client writes the Host header, so only a slash can be trusted to end it. */
    private static final Pattern URL = Pattern.compile("[a-z]+://(\\[[^/]*]|[^/:]*)[^/]*(/.*)", Pattern.DOTALL);

    private static final Pattern BASIC = Pattern.compile("(?i)basic ++([a-z0-9+/]++)={0,2}");

    /** Adds what the request's credentials prove, and then decides it. Cancel the future if the client hangs up. */
    public CompletableFuture<Decision> identifyAnd(
            RequestHead head, RuleSet rules, Request request, Function<Request, CompletableFuture<Decision>> decide) {
        Identity identity = rules.attributes().identity();
        return identity.jwt() == null && identity.apiKeys() == null
                ? decide.apply(request)
                : Futures.then(credentials.identify(request, rules, head::single), decide);
    }

    /** A request that has the client's own headers. Those supply an attribute only if their sender may be believed. */
    public Request direct(RequestHead head, RuleSet rules) {
        boolean trusted = proxies.contains(head.peer());
        return direct(head, rules, source -> source.isBelieved(trusted));
    }

    /** The same with every header believed as it was sent. */
    public Request asSent(RequestHead head, RuleSet rules) {
        return direct(head, rules, source -> true);
    }

    private Request direct(RequestHead head, RuleSet rules, Predicate<HeaderSource> believed) {
        return read(head, rules, describe(address(head), head.method(), head.target(), head.host()), believed);
    }

    /** The request that a gateway describes in {@code X-Forwarded-*} headers. */
    public Request forwarded(RequestHead head, RuleSet rules) {
        String uri = head.single(FORWARDED_URI);
        if (uri == null || uri.isBlank()) {
            throw new BadInputException("X-Forwarded-Uri is missing");
        }
        return fromGateway(head, rules, head.single(METHOD), uri, head.single(FORWARDED_HOST));
    }

    /**
     * The request that nginx or ingress-nginx describes. The latter passes on the client's own headers, so if both
     * descriptions are present, one of them is forged. For the same reason, only the headers that the rules name are believed.
     */
    public Request fromNginx(RequestHead head, RuleSet rules) {
        String original = head.single(ORIGINAL_URL);
        if (original == null) {
            return forwarded(head, rules);
        }
        Matcher url = URL.matcher(original);
        if (head.headers().get(FORWARDED_URI) != null) {
            throw new BadInputException("X-Forwarded-Uri and X-Original-URL are both present");
        } else if (!url.matches()) {
            throw new BadInputException("X-Original-URL is not a URL");
        }
        return read(
                head,
                rules,
                describe(forwardedClient(head), head.single("X-Original-Method"), url.group(2), url.group(1)),
                source -> source.isBelieved(true));
    }

    /** The request that Envoy's ext_authz sends on with its own method and host, and its target after a prefix. */
    public Request prefixed(RequestHead head, RuleSet rules, String prefix) {
        return fromGateway(head, rules, head.method(), head.target().substring(prefix.length()), head.host());
    }

    /** A gateway that may ask for decisions counts as a trusted proxy. */
    private Request fromGateway(
            RequestHead head, RuleSet rules, @Nullable String method, String target, @Nullable String host) {
        return read(head, rules, describe(forwardedClient(head), method, target, host), source -> true);
    }

    private static Request describe(
            @Nullable Address address, @Nullable String method, String target, @Nullable String host) {
        return new Request().from(address).describing(method, lenient(target), host);
    }

    private static Request read(RequestHead head, RuleSet rules, Request request, Predicate<HeaderSource> believed) {
        Headers headers = head.headers();
        request.set(Request.TRACEPARENT, headers.get(Request.TRACEPARENT));
        if (rules.cors() != null) {
            request.set(Request.ORIGIN, headers.get(Request.ORIGIN))
                    .set(Request.PREFLIGHT_METHOD, headers.get(Request.PREFLIGHT_METHOD));
        }
        if (rules.usesCookies()) {
            request.set(Request.ALL_COOKIES, String.join(";", headers.getAll("Cookie")));
        }
        if (rules.usesBasicUser()) {
            request.set(Request.BASIC_USER, basicUser(head.single("Authorization")));
        }
        List<HeaderSource> sources = rules.attributes().headers();
        for (int i = 0; i < sources.size(); i++) {
            HeaderSource source = sources.get(i);
            String value = believed.test(source) ? head.single(source.header()) : null;
            request.set(source.attribute(), value == null ? null : strict(source.header(), value));
        }
        return request;
    }

    /** Servers repair a malformed header in different ways, so only the plain form is accepted. */
    private static @Nullable String basicUser(@Nullable String header) {
        if (header == null || !header.strip().regionMatches(true, 0, "Basic", 0, "Basic".length())) {
            return null;
        }
        Matcher basic = BASIC.matcher(header.strip());
        String pair = basic.matches() && basic.group(1).length() % 4 != 1
                ? new String(Base64.getDecoder().decode(basic.group(1)), UTF_8)
                : "";
        int colon = pair.indexOf(':');
        if (colon < 0 || pair.chars().limit(colon).anyMatch(c -> Character.isISOControl(c) || c == '\uFFFD')) {
            throw new BadInputException(
                    "Authorization: Basic must have a name in UTF-8, a colon and a password, in Base64");
        }
        return pair.substring(0, colon);
    }

    /** The address that a request came from, which a trusted proxy may tell. */
    public @Nullable Address address(RequestHead head) {
        return proxies.contains(head.peer()) ? forwardedClient(head) : head.peer();
    }

    private @Nullable Address forwardedClient(RequestHead head) {
        return head.headers().get(FOR) != null ? proxies.client(head.headers().getAll(FOR), head.peer()) : head.peer();
    }

    private static String strict(String header, String bytes) {
        try {
            return CaseFolding.isAscii(bytes)
                    ? bytes
                    : UTF_8.newDecoder().decode(ISO_8859_1.encode(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw new BadInputException(header + " is not UTF-8");
        }
    }

    private static String lenient(String bytes) {
        return CaseFolding.isAscii(bytes) ? bytes : new String(bytes.getBytes(ISO_8859_1), UTF_8);
    }
}
