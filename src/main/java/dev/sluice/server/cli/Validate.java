package dev.sluice.server.cli;

import dev.sluice.rules.RuleSet;
import dev.sluice.rules.Warning;
import dev.sluice.rules.file.RuleSetReader;
import dev.sluice.rules.file.RuleTest;
import dev.sluice.rules.identity.Credentials;
import dev.sluice.support.text.Words;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.File;
import java.io.PrintWriter;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@RegisterForReflection
@Command(
        name = "validate",
        description = "Check a rules file, and run its tests. Exits 0, or 1 with every mistake as file:line: cause.")
@SuppressWarnings("NullAway.Init") // picocli fills the fields.
final class Validate implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Parameters(paramLabel = "FILE", description = "The rules, in YAML or JSON.")
    File file;

    @Override
    public Integer call() {
        RuleSetReader.WithTests read = RuleSetReader.loadWithTests(file.toPath());
        RuleSet loaded = read.rules();
        String name = Words.printable(file.toString());
        PrintWriter err = command.commandLine().getErr();
        loaded.warnings().forEach(warning -> err.println(warning.text()));
        Credentials.checkKeyFile(loaded);
        boolean failed = loaded.warnings().stream().anyMatch(Warning::typo);
        for (RuleTest test : read.tests()) {
            List<String> failure = TestRun.failure(loaded, test);
            if (!failure.isEmpty()) {
                err.println(name + ":" + test.line() + ": " + String.join(System.lineSeparator(), failure));
                failed = true;
            }
        }
        if (failed) {
            return 1;
        }
        int rules = loaded.rules().size();
        int tests = read.tests().size();
        command.commandLine()
                .getOut()
                .println(name + ": valid, " + rules + (rules == 1 ? " rule" : " rules")
                        + (tests == 0 ? "" : ", and " + tests + (tests == 1 ? " test passes" : " tests pass")));
        return 0;
    }
}
