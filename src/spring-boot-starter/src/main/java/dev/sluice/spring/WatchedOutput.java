package dev.sluice.spring;

import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import java.io.IOException;
import java.io.PrintWriter;

/** Runs an action after each write and flush, because the container does not tell when it begins to send a response. */
final class WatchedOutput extends ServletOutputStream {
    private final ServletOutputStream target;
    private final Runnable afterEach;

    WatchedOutput(ServletOutputStream target, Runnable afterEach) {
        this.target = target;
        this.afterEach = afterEach;
    }

    /** The same for a response that is written as text. */
    static PrintWriter of(PrintWriter target, Runnable afterEach) {
        return new PrintWriter(target) {
            @Override
            public void write(String text, int offset, int length) {
                super.write(text, offset, length);
                afterEach.run();
            }

            @Override
            public void write(char[] text, int offset, int length) {
                super.write(text, offset, length);
                afterEach.run();
            }

            @Override
            public void flush() {
                super.flush();
                afterEach.run();
            }
        };
    }

    @Override
    public void write(int oneByte) throws IOException {
        target.write(oneByte);
        afterEach.run();
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        target.write(bytes, offset, length);
        afterEach.run();
    }

    @Override
    public void flush() throws IOException {
        target.flush();
        afterEach.run();
    }

    @Override
    public void close() throws IOException {
        target.close();
    }

    @Override
    public boolean isReady() {
        return target.isReady();
    }

    @Override
    public void setWriteListener(WriteListener listener) {
        target.setWriteListener(listener);
    }
}
