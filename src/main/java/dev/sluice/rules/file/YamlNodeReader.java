package dev.sluice.rules.file;

import dev.sluice.util.BadInputException;
import dev.sluice.util.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.events.AliasEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.parser.Parser;

/** Builds {@link YamlNode}s from a YAML parser's events, and stops before they can exhaust the heap. */
final class YamlNodeReader {
    private static final int MAX_ALIASES = 1_000;
    private static final int MAX_DEPTH = 20;

    /** What a value takes as a node and again in the compiled rules, besides its text. */
    private static final int VALUE_BYTES = 125;

    /** A map is usually a rule or a match, which compiles to many objects. */
    private static final int MAP_BYTES = 500;

    private final Parser parser;
    private final Map<String, YamlNode> anchors = new HashMap<>();
    private final long maxBytes;
    private long bytes;
    private int aliases;

    YamlNodeReader(Parser parser, long maxBytes) {
        this.parser = parser;
        this.maxBytes = maxBytes;
    }

    /** The file's only document, or null if it has none. Throws {@link BadInputException} past a limit. */
    @Nullable
    YamlNode document() {
        parser.getEvent();
        if (parser.getEvent().is(Event.ID.StreamEnd)) {
            return null;
        }
        YamlNode root = node(0);
        parser.getEvent();
        if (!parser.checkEvent(Event.ID.StreamEnd)) {
            throw new BadInputException("the file has a second document; remove the --- before it");
        }
        return root;
    }

    private YamlNode node(int depth) {
        NodeEvent event = (NodeEvent) parser.getEvent();
        int line = event.getStartMark().getLine();
        if (event instanceof AliasEvent) {
            return aliased(event.getAnchor());
        }
        YamlNode node;
        if (event instanceof ScalarEvent scalar) {
            use(VALUE_BYTES + scalar.getValue().length());
            node = new YamlNode.Scalar(line, scalar.getValue());
        } else if (depth >= MAX_DEPTH) {
            throw new BadInputException("the file has more than " + MAX_DEPTH + " levels of nesting");
        } else {
            boolean map = event.is(Event.ID.MappingStart);
            use(map ? MAP_BYTES : VALUE_BYTES);
            List<YamlNode> children = new ArrayList<>(4);
            while (!parser.checkEvent(map ? Event.ID.MappingEnd : Event.ID.SequenceEnd)) {
                children.add(node(depth + 1));
            }
            parser.getEvent();
            node = map ? new YamlNode.Mapping(line, children) : new YamlNode.Sequence(line, children);
        }
        if (event.getAnchor() != null) {
            anchors.put(event.getAnchor(), node);
        }
        return node;
    }

    private YamlNode aliased(String anchor) {
        YamlNode node = anchors.get(anchor);
        if (node == null) {
            throw new BadInputException("no earlier value is marked " + Words.quote("&" + anchor)
                    + "; a value that starts with * needs quotes");
        } else if (!(node instanceof YamlNode.Scalar) && ++aliases > MAX_ALIASES) {
            throw new BadInputException("the file has more than " + MAX_ALIASES + " aliases");
        }
        return node;
    }

    private void use(long more) {
        bytes += more;
        if (bytes > maxBytes) {
            throw new BadInputException(tooLarge(maxBytes));
        }
    }

    static String tooLarge(long maxBytes) {
        return "the rules need more than the " + Math.max(0, maxBytes >> 20)
                + " MB of memory that is free for them; raise -Xmx, or shorten the file";
    }
}
