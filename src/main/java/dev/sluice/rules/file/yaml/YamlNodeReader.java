package dev.sluice.rules.file.yaml;

import dev.sluice.support.text.BadInputException;
import dev.sluice.support.text.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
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

    /** What a node takes, and a value's string in the previous rules, besides the text. */
    private static final int NODE_BYTES = 120;

    private final Parser parser;
    private final Map<String, YamlNode> anchors = new HashMap<>();
    private final HeapBudget heap;
    private final @Nullable ToLongFunction<YamlNode> items;
    private int aliases;

    /** If the file is a list, {@code items} gets each item in place of that list, and says how many bytes it has kept. */
    YamlNodeReader(Parser parser, HeapBudget heap, @Nullable ToLongFunction<YamlNode> items) {
        this.parser = parser;
        this.heap = heap;
        this.items = items;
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
            heap.take(NODE_BYTES + 2 * HeapBudget.textBytes(scalar.getValue()));
            node = new YamlNode.Scalar(line, scalar.getValue());
        } else if (depth >= MAX_DEPTH) {
            throw new BadInputException("the file has more than " + MAX_DEPTH + " levels of nesting");
        } else {
            boolean map = event.is(Event.ID.MappingStart);
            heap.take(NODE_BYTES);
            List<YamlNode> children = new ArrayList<>(4);
            while (!parser.checkEvent(map ? Event.ID.MappingEnd : Event.ID.SequenceEnd)) {
                if (items != null && depth == 0 && !map) {
                    handOver(items);
                } else {
                    children.add(node(depth + 1));
                }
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

    private void handOver(ToLongFunction<YamlNode> consumer) {
        long before = heap.bytes();
        int anchored = anchors.size();
        long kept = consumer.applyAsLong(node(1));
        heap.giveBack(anchors.size() == anchored ? heap.bytes() - before : 0);
        heap.take(kept);
    }
}
