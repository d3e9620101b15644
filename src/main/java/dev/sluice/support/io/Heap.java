package dev.sluice.support.io;

/** The size of the heap, for budgets that are spent by estimates of what objects take. */
public final class Heap {
    /** From this size on, the JVM no longer compresses references. */
    private static final long LARGE_BYTES = 32L << 30;

    private Heap() {}

    /**
     * The estimates assume references of four bytes. Objects take up to a third more where references have eight, as in
     * a native executable, so there only three quarters of the heap count.
     */
    public static long usableBytes() {
        long max = Runtime.getRuntime().maxMemory();
        boolean wideReferences = max >= LARGE_BYTES || System.getProperty("org.graalvm.nativeimage.imagecode") != null;
        return wideReferences ? max / 4 * 3 : max;
    }
}
