package dev.sluice.spring;

import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import java.io.IOException;
import java.io.PrintWriter;

/** Tells when an application begins to write its response. The action runs first, because a write can block on a slow client. */
final class WatchedOutput extends ServletOutputStream {
    private final ServletOutputStream target;
    private final Runnable beforeEach;

    WatchedOutput(ServletOutputStream target, Runnable beforeEach) {
        this.target = target;
        this.beforeEach = beforeEach;
    }

    /** Watches a response that is written as text. */
    static PrintWriter of(PrintWriter target, Runnable beforeEach) {
        return new PrintWriter(target) {
            @Override
            public void write(String text, int offset, int length) {
                beforeEach.run();
                super.write(text, offset, length);
            }

            @Override
            public void write(char[] text, int offset, int length) {
                beforeEach.run();
                super.write(text, offset, length);
            }

            @Override
            public void write(int character) {
                beforeEach.run();
                super.write(character);
            }

            @Override
            public void flush() {
                beforeEach.run();
                super.flush();
            }
        };
    }

    @Override
    public void write(int oneByte) throws IOException {
        beforeEach.run();
        target.write(oneByte);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        beforeEach.run();
        target.write(bytes, offset, length);
    }

    @Override
    public void flush() throws IOException {
        beforeEach.run();
        target.flush();
    }

    /** Some containers encode this text in the response's charset. */
    @Override
    public void print(String text) throws IOException {
        beforeEach.run();
        target.print(text);
    }

    @Override
    public void close() throws IOException {
        beforeEach.run();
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
