package dev.sluice.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.rules.match.Fingerprint;
import dev.sluice.rules.match.Glob;
import dev.sluice.rules.request.CaseFolding;
import dev.sluice.rules.request.Request;
import dev.sluice.support.text.BadInputException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a rules file says about the attributes of requests: where they come from, and how they are compared and shown. */
public final class Attributes {

    public static final Set<String> BUILT_IN = Set.of(
            Request.CLIENT,
            Request.IP,
            Request.METHOD,
            Request.PATH,
            Request.HOST,
            Request.API,
            Request.TIER,
            Request.REGION);

    private static final int MAX_CLIENT_BYTES = 256;
    private static final Pattern SECRET_NAME =
            Pattern.compile("(?i)(proxy-)?authorization|cookie|.*(key|token|secret|password).*");
    private static final Pattern SCHEME = Pattern.compile("(\\S++)\\s++(.*)", Pattern.DOTALL);

    private final List<HeaderSource> headers;
    private final Set<String> ignoringCase;
    private final Set<String> ignoringAccents;
    private final Set<String> verified;
    private final Set<String> secrets;
    private final Set<String> withScheme;

    private final List<String> normalized;
    private final Identity identity;
    private final List<HeaderSource> claimedHeaders;
    private final boolean namesClients;

    /** A header cannot supply an attribute that the identity can. */
    public Attributes(
            List<HeaderSource> headers, Set<String> ignoringCase, Set<String> ignoringAccents, Identity identity) {
        this.ignoringAccents = ignoringAccents;
        this.verified = identity.attributes();
        this.identity = identity;
        this.namesClients = verified.contains(Request.CLIENT)
                || headers.stream().anyMatch(source -> source.attribute().equals(Request.CLIENT));
        this.claimedHeaders = List.copyOf(headers);
        this.headers = headers.stream()
                .filter(source -> !verified.contains(source.attribute()))
                .toList();
        // These four have a normal form of their own, which already ignores case.
        this.ignoringCase = Stream.concat(ignoringCase.stream(), ignoringAccents.stream())
                .filter(name -> !Set.of(Request.IP, Request.METHOD, Request.PATH, Request.HOST)
                        .contains(name))
                .collect(Collectors.toSet());
        this.secrets = suppliedBy(SECRET_NAME.asMatchPredicate());
        this.withScheme = suppliedBy("Authorization"::equalsIgnoreCase);
        this.normalized =
                Stream.concat(withScheme.stream(), this.ignoringCase.stream()).toList();
    }

    private Set<String> suppliedBy(Predicate<String> header) {
        return headers.stream()
                .filter(source -> header.test(source.header()))
                .map(HeaderSource::attribute)
                .collect(Collectors.toSet());
    }

    public List<HeaderSource> headers() {
        return headers;
    }

    /** The headers that the file names, including those whose attribute only a credential can supply. */
    public List<HeaderSource> claimedHeaders() {
        return claimedHeaders;
    }

    public Identity identity() {
        return identity;
    }

    /** Whether a credential supplies the attribute. */
    public boolean isVerified(String attribute) {
        return verified.contains(attribute);
    }

    /** Whether the rules take a client's name at all. */
    public boolean namesClients() {
        return namesClients;
    }

    /** The request with each value in the form in which it is matched and counted. */
    public Request normalize(Request request) {
        String client = request.get(Request.CLIENT);
        if (client != null
                && client.length() > MAX_CLIENT_BYTES / 3
                && !isSecret(Request.CLIENT)
                && client.getBytes(UTF_8).length > MAX_CLIENT_BYTES) {
            throw new BadInputException("The client's name is longer than " + MAX_CLIENT_BYTES + " bytes");
        }
        Request normal = request;
        for (int i = 0; i < normalized.size(); i++) {
            String attribute = normalized.get(i);
            String value = request.get(attribute);
            if (value != null) {
                normal = normal.copy().without(attribute).set(attribute, normalize(attribute, value));
            }
        }
        return normal;
    }

    /** One value in that form. The scheme of a credential is written as in {@code Bearer}. */
    public String normalize(String attribute, String value) {
        Matcher credential = withScheme.contains(attribute) ? SCHEME.matcher(value) : null;
        String normal = value;
        if (credential != null && credential.matches()) {
            String scheme = CaseFolding.lower(credential.group(1));
            normal = scheme.substring(0, 1).toUpperCase(Locale.ROOT) + scheme.substring(1) + " " + credential.group(2);
        }
        if (!ignoringCase.contains(attribute)) {
            return normal;
        }
        return ignoringAccents.contains(attribute) ? CaseFolding.foldAccents(normal) : CaseFolding.foldName(normal);
    }

    public boolean isSecret(String attribute) {
        return secrets.contains(attribute)
                || attribute.startsWith(Request.COOKIE)
                || ((attribute.startsWith(Request.QUERY) || attribute.startsWith(Request.BODY))
                        && SECRET_NAME.matcher(attribute).matches());
    }

    /** Whether the attribute is a credential, or has a name like one, such as {@code api-key} from a caller. */
    public boolean mayBeSecret(String attribute) {
        return isSecret(attribute) || SECRET_NAME.matcher(attribute).matches();
    }

    /** The last few characters of a credential. */
    public static String hint(String value) {
        return "…" + value.substring(value.length() - Math.min(4, value.length() / 4));
    }

    /** The value of a match as it may be stored. That of a credential is a {@link Fingerprint}, unless it has a wildcard. */
    public String storable(String attribute, String value) {
        Glob pattern = new Glob(normalize(attribute, value));
        return isSecret(attribute) && pattern.isLiteral() && !value.isBlank() && !Fingerprint.isOne(value)
                ? Fingerprint.of(shown(attribute, pattern.prefix()), pattern.prefix())
                : value;
    }

    /** The value as people may see it. Of a credential that is only its last few characters. */
    public String shown(String attribute, String value) {
        return isSecret(attribute) ? hint(value) : value;
    }
}
