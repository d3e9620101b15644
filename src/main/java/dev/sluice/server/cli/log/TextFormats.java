package dev.sluice.server.cli.log;

import dev.sluice.rules.request.Address;
import dev.sluice.rules.request.Request;
import dev.sluice.rules.request.TrustedProxies;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the default text logs of nginx, Apache, HAProxy, Envoy and AWS load balancers. */
record TextFormats(LogTimes times, TrustedProxies proxies, boolean wantsHeaders) {
    private static final String QUOTED = "\"((?:[^\"\\\\]++|\\\\.)*+)\"";

    /** Matches the client, the time and the request line. The rest is optional, so a truncated line still counts. */
    private static final Pattern COMMON = Pattern.compile("([^\"\\[]*+(?:\"\" )?+)\\[([^\\[\\]]++)] " + QUOTED);

    private static final Pattern REFERER_AND_AGENT = Pattern.compile(" \\S++ \\S++ " + QUOTED + " " + QUOTED);

    /** An optional virtual host, one address or a list of them, the identity and the user. */
    private static final Pattern WHO = Pattern.compile(
            "(?:([^\\s,]++) (?=[\\p{XDigit}:.]++[ ,]))??((?:[^\\s,]++, ?)*+[^\\s,]++) - (-|(?!- |.* - ).+?(?<! -)) ");

    private static final Pattern IDENTIFIED = Pattern.compile("()(\\S++) [^\\s.:]++ (\\S++) ");
    private static final Pattern HAPROXY =
            Pattern.compile("(\\S+):\\d++ \\[([^\\]]++)] \\S++ \\S++ [-+\\d/]++ -?\\d++ [^\"]*+" + QUOTED);

    /** Istio adds three fields after the flags, and the downstream address near the end. */
    private static final Pattern ENVOY = Pattern.compile(
            "\\[(\\S+)] " + QUOTED + " \\d++ \\S++ (?:\\S++ \\S++ \"[^\"]*+\" )?\\d++ \\d++ \\d++ \\S++ " + QUOTED + " "
                    + QUOTED + " \"[^\"]*+\" " + QUOTED + "(?: \"[^\"]*+\" \\S++ \\S++ \\S++ (\\S++))?");

    /** An Application Load Balancer starts with the kind of request, and a Classic one does not. */
    private static final Pattern AWS =
            Pattern.compile("(?:[a-z2]++ )?(\\d{4}-\\S++) \\S++ (\\S+):\\d++ \\S++(?: -?[\\d.]++){3}(?: [-\\d]++){4} "
                    + QUOTED + "(?: " + QUOTED + ")?");

    private static final Pattern URL_HOST = Pattern.compile("\\S+ [a-z]+://([^/]+)/");

    /** Returns null unless the line is certainly in one of the formats. */
    @Nullable
    LogLine read(long number, String line) {
        Matcher common = COMMON.matcher(line);
        Fields fields = common.lookingAt() ? common(common, line) : null;
        if (fields != null) {
            return fields.at(times.read(common.group(2)), number);
        }
        Matcher haproxy = HAPROXY.matcher(line);
        if (haproxy.lookingAt() && Address.parse(haproxy.group(1)) != null) {
            return new Fields(proxies)
                    .address(haproxy.group(1))
                    .requestLine(haproxy.group(3))
                    .status(line.substring(haproxy.end(2)).split(" ", 6)[4], 0)
                    .at(times.read(haproxy.group(2)), number);
        }
        Matcher envoy = ENVOY.matcher(line);
        if (envoy.lookingAt()) {
            return new Fields(proxies)
                    .address(envoy.group(3).equals("-") && envoy.group(6) != null ? envoy.group(6) : envoy.group(3))
                    .requestLine(envoy.group(2))
                    .add(LogLine.HEADER + "User-Agent", envoy.group(4))
                    .add(Request.HOST, envoy.group(5))
                    .status(line, envoy.end(2) + 2)
                    .at(times.read(envoy.group(1)), number);
        }
        Matcher aws = AWS.matcher(line);
        if (aws.lookingAt()) {
            Matcher host = URL_HOST.matcher(aws.group(3));
            return new Fields(proxies)
                    .address(aws.group(2))
                    .requestLine(aws.group(3))
                    .add(Request.HOST, host.lookingAt() ? host.group(1) : null)
                    .add(LogLine.HEADER + "User-Agent", aws.group(4))
                    .status(line.substring(aws.start(1)).split(" ", 9)[7], 0)
                    .at(times.read(aws.group(1)), number);
        }
        return null;
    }

    private @Nullable Fields common(Matcher line, String text) {
        Fields fields = who(line.group(1));
        if (fields == null) {
            return null;
        }
        Matcher combined = wantsHeaders ? REFERER_AND_AGENT.matcher(text).region(line.end(), text.length()) : null;
        if (combined != null && combined.lookingAt()) {
            fields.add(LogLine.HEADER + "Referer", combined.group(1))
                    .add(LogLine.HEADER + "User-Agent", combined.group(2));
        }
        return fields.requestLine(line.group(3)).status(text, line.end() + 1);
    }

    private @Nullable Fields who(String text) {
        // Nearly every line has just an address and two dashes.
        int space = text.indexOf(' ');
        if (space == text.length() - 5
                && text.endsWith(" - - ")
                && Address.parseWithPort(text.substring(0, space)) != null) {
            return new Fields(proxies).add(Request.IP, text.substring(0, space));
        }
        Matcher who = WHO.matcher(text);
        if (!who.matches()) {
            who = IDENTIFIED.matcher(text);
            if (!who.matches() || Address.parse(who.group(2)) == null) {
                return null;
            }
        }
        Fields fields = new Fields(proxies);
        String addresses = who.group(2);
        if (proxies.client(List.of(addresses), null) != null) {
            fields.address(addresses).add(Request.HOST, who.group(1));
        } else if (who.group(1) == null && addresses.matches("[A-Za-z0-9][\\w.-]*+")) {
            // A server that does reverse DNS lookups logs a host name in place of the address.
            fields.add(LogLine.HOST_NAME, addresses);
        } else {
            return null;
        }
        return fields.add(Request.CLIENT, who.group(3).equals("\"\"") ? null : Fields.unescape(who.group(3)));
    }
}
