package dev.sluice.rules;

/**
 * Something in a rules file that is legal but probably wrong.
 *
 * @param text as {@code file:line: warning: cause}
 * @param typo whether it is almost certainly a typing mistake
 */
public record Warning(String text, boolean typo) {}
