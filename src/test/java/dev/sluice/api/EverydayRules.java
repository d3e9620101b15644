package dev.sluice.api;

/** The rules files that most users write, with limits that admit every call of a benchmark. */
public enum EverydayRules {
    ONE_RULE("{name: client, limits: 1000/s}"),
    A_RULE_AND_A_BAN("{name: client, limits: 1000/s}, {name: ban, limits: 3/h, count-when: {refused-by: client}}"),
    THREE_RULES(
            "{name: client, limits: 1000/s}, {name: address, per: ip, limits: 2000/s}, {name: all, per: global, limits: 10000000/s}");

    public final String text;

    EverydayRules(String rules) {
        text = "rules: [" + rules + "]";
    }

    /** The address of a client, or null if the rules need none. */
    public String addressOf(int client) {
        return this == THREE_RULES ? "10." + (client >> 16) + "." + (client >> 8 & 255) + "." + (client & 255) : null;
    }
}
