package dev.sluice;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.UnixOperatingSystemMXBean;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** What tests need of the machine. Where it is missing they skip, or fail if {@code CI=true}. */
public final class Programs {
    private Programs() {}

    /** The path of a program, which the Debian package installs. */
    public static String require(String program, String debianPackage) {
        Optional<Path> found = Stream.of((System.getenv("PATH") + ":/usr/sbin").split(File.pathSeparator, -1))
                .map(folder -> Path.of(folder, program))
                .filter(Files::isExecutable)
                .findFirst();
        need(
                found.isPresent(),
                "Install " + program + " to run this test (Debian: apt-get install " + debianPackage + ")");
        return found.orElseThrow().toString();
    }

    /** The path of a shared library, which the Debian package installs. */
    public static String library(String name, String debianPackage) {
        Optional<Path> found = Stream.of("aarch64-linux-gnu", "x86_64-linux-gnu", "")
                .map(folder -> Path.of("/usr/lib", folder, name))
                .filter(Files::exists)
                .findFirst();
        need(
                found.isPresent(),
                "Install " + name + " to run this test (Debian: apt-get install " + debianPackage + ")");
        return found.orElseThrow().toString();
    }

    /** A directory that the Debian package installs. */
    public static String directory(String path, String debianPackage) {
        need(
                Files.isDirectory(Path.of(path)),
                "Install " + debianPackage + " to run this test (Debian: apt-get install " + debianPackage + ")");
        return path;
    }

    /** Starts a script of src/test/js that needs the packages which are listed there. */
    public static Child nodeScript(String script, String... arguments) {
        String node = require("node", "nodejs");
        need(
                Files.isDirectory(Path.of("src/test/js/node_modules")),
                "Run npm ci --prefix src/test/js to run this test");
        return new Child(Stream.concat(Stream.of(node, "src/test/js/" + script), Stream.of(arguments))
                .toArray(String[]::new));
    }

    /** The Python that has this module, which the Debian package installs. */
    public static String python(String module, String debianPackage) {
        Optional<String> found = Stream.of(require("python3", "python3"), "/usr/bin/python3")
                .filter(python -> {
                    try (Child check = new Child("env", python, "-c", "import " + module)) {
                        return check.exitCode() == 0;
                    }
                })
                .findFirst();
        need(
                found.isPresent(),
                "Install " + module + " to run this test (Debian: apt-get install " + debianPackage + ")");
        return found.orElseThrow();
    }

    /** A loopback address other than 127.0.0.1, to play another peer. */
    public static String otherLoopback(int host) {
        String address = "127.0.0." + host;
        try (Socket socket = new Socket()) {
            socket.bind(new InetSocketAddress(address, 0));
        } catch (IOException e) {
            need(false, "Add " + address + " to the loopback interface to run this test");
        }
        return address;
    }

    /** An address of this machine that is not loopback. A connection from it to loopback plays a stranger. */
    public static String strangersAddress() throws SocketException {
        Optional<InetAddress> found = NetworkInterface.networkInterfaces()
                .flatMap(NetworkInterface::inetAddresses)
                .filter(address -> address instanceof Inet4Address && !address.isLoopbackAddress())
                .findFirst();
        need(found.isPresent(), "Give this machine an IPv4 address besides loopback to run this test");
        return found.orElseThrow().getHostAddress();
    }

    public static void requireOpenFiles(int count) {
        need(
                !(ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix)
                        || unix.getMaxFileDescriptorCount() >= count,
                "Raise ulimit -n to " + count + " to run this test");
    }

    static void need(boolean present, String advice) {
        if (!present) {
            assertThat(System.getenv("CI")).withFailMessage(advice).isNotEqualTo("true");
            System.err.println("Skipped: " + advice);
            Assumptions.abort(advice);
        }
    }
}
