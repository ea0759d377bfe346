// Barriers SECONDS: keeps `walk` in the collector's barriers, below `outer`.
//
// Before each walk, a decoy has made a call. The decoys have frames of different sizes, so that one
// of them leaves its return address inside the frame that `walk` then builds.
public class Barriers {
	static int calls;
	Barriers next;

	static void callee(int a, int b, int c) {
		calls++;
	}

	static void callee(int a, int b, int c, int d, int e) {
		calls++;
	}

	static void callee(int a, int b, int c, int d, int e, int f, int g) {
		calls++;
	}

	static void callee(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
		calls++;
	}

	static void decoy1() {
		callee(0, 0, 0);
	}

	static void decoy2() {
		callee(0, 0, 0, 0, 0);
	}

	static void decoy3() {
		callee(0, 0, 0, 0, 0, 0, 0);
	}

	static void decoy4() {
		callee(0, 0, 0, 0, 0, 0, 0, 0, 0);
	}

	static Barriers walk(Barriers node) {
		return node.next;
	}

	static Barriers outer(Barriers node) {
		for (int i = 0; i < 100; i++)
			node = walk(node);
		return node;
	}

	static Barriers round(int number, Barriers node) {
		switch (number % 4) {
		case 0 -> decoy1();
		case 1 -> decoy2();
		case 2 -> decoy3();
		default -> decoy4();
		}
		return outer(node);
	}

	public static void main(String[] args) {
		Barriers ring = new Barriers();
		ring.next = ring;
		for (int i = 0; i < 1_000_000; i++) {
			Barriers added = new Barriers();
			added.next = ring.next;
			ring.next = added;
		}
		long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
		System.out.println("serving");
		for (int i = 0; System.nanoTime() < end; i++)
			ring = round(i, ring);
	}
}
