// Faults PAGES.SO: takes exact numbers of page faults, under known Java frames.
//
// It reads lines of orders, each METHOD=PAGES, and answers each line once it has carried them out.
// A line that a test looks for ends in a comment with its name.
import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntConsumer;

public class Faults {
	static native void touch(int pages);

	static native void callBack(int pages);

	static native ByteBuffer freshPages();

	static native void settle();

	static void inner(int pages) {
		if (pages > 0) {
			touch(1); // first
			touch(pages - 1); // second
		}
	}

	static void middle(int pages) {
		inner(pages); // middle
	}

	static void outer(int pages) {
		middle(pages);
	}

	static void calledBack(int pages) {
		outer(pages);
	}

	// The faults are in the JVM's own code here, and in no native function.
	static void write(ByteBuffer memory, int pages, int step) {
		for (int i = 0; i < pages; i++)
			memory.put(i * step, (byte) 1);
	}

	static void copy(ByteBuffer memory, int pages) {
		byte[] some = new byte[64];
		for (int i = 0; i < pages; i++)
			memory.put(i * 4096, some);
	}

	static class Shape {
		void draw(int pages) {}
	}

	static class Circle extends Shape {
		@Override
		void draw(int pages) {
			touch(pages);
		}
	}

	static Shape shape = new Shape();

	// Compiled code takes Shape.draw to be the only one, until this loads another.
	static void invalidate(int pages) throws Exception {
		if (pages > 0) {
			Class.forName("Faults$Circle");
			touch(pages);
		}
	}

	static void speculate(int pages) throws Exception {
		shape.draw(0);
		invalidate(pages); // speculate
		shape.draw(0);
	}

	public static class Plugin000 {
		public static void run000(IntConsumer toucher) {
			toucher.accept(1);
		}
	}

	static class Loader extends ClassLoader {
		Class<?> define(byte[] bytes) {
			return defineClass(null, bytes, 0, bytes.length);
		}
	}

	static Loader loader;

	static void unloadLastClass() {
		WeakReference<Loader> last = new WeakReference<>(loader);
		for (loader = new Loader(); last.get() != null;)
			System.gc();
	}

	// This constant keeps the JVM's symbol for that name alive, so each version gets the same one.
	static String edited = "Edited";

	// Runs that class from the folder of this number.
	static void reload(int number) throws Exception {
		unloadLastClass();
		loader.define(Files.readAllBytes(Path.of("" + number, edited + ".class")))
			.getMethod("run", IntConsumer.class).invoke(null, (IntConsumer) Faults::touch);
	}

	// Runs a copy of Plugin000 that has this number in its names.
	static void plugin(int number) throws Exception {
		unloadLastClass();
		try (InputStream file = Faults.class.getResourceAsStream("Faults$Plugin000.class")) {
			String digits = String.format("%03d", number);
			String text = new String(file.readAllBytes(), StandardCharsets.ISO_8859_1)
				.replace("Plugin000", "Plugin" + digits).replace("run000", "run" + digits);
			loader.define(text.getBytes(StandardCharsets.ISO_8859_1))
				.getMethod("run" + digits, IntConsumer.class)
				.invoke(null, (IntConsumer) Faults::touch);
		}
	}

	static void resumed(int pages) {
		Thread.yield();
		outer(pages);
	}

	static void descend(int levels, Runnable last) {
		if (levels > 0)
			descend(levels - 1, last);
		else
			last.run();
	}

	static void inVirtualThread(Runnable work) throws Exception {
		ExecutorService threads = (ExecutorService)
			Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
		threads.submit(work).get();
	}

	static void obey(String order, int count) throws Exception {
		switch (order) {
		case "chain" -> outer(count);
		case "callback" -> callBack(count);
		case "write" -> write(freshPages(), count, 4096);
		case "copy" -> copy(freshPages(), count);
		case "deoptimize" -> speculate(count);
		case "plugin" -> plugin(count);
		case "reload" -> reload(count);
		case "virtual" -> inVirtualThread(() -> outer(count));
		case "resumed" -> inVirtualThread(() -> descend(40, () -> resumed(count)));
		default -> throw new IllegalArgumentException(order);
		}
	}

	// Has the methods compiled, unless an option forbids that. They then have all their branches.
	static void warmUp() throws Exception {
		ByteBuffer memory = freshPages();
		for (int i = 0; i < 30000; i++) {
			outer(i % 100 == 0 ? 1 : 0);
			write(memory, 2, 1);
			copy(memory, 1);
			speculate(0);
		}
		callBack(1);
	}

	public static void main(String[] args) throws Exception {
		System.load(args[0]);
		warmUp();
		settle();
		BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
		for (String line; (line = input.readLine()) != null; System.out.println("done")) {
			for (String order : line.trim().split(" ")) {
				if (order.equals("exit"))
					return;
				if (!order.isEmpty())
					obey(order.split("=")[0], Integer.parseInt(order.split("=")[1]));
			}
		}
	}
}
