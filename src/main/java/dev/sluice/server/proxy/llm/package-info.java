/** Reads the calls to an LLM and their answers, to learn how many tokens they use. */
@NullMarked
package dev.sluice.server.proxy.llm;

import org.jspecify.annotations.NullMarked;
