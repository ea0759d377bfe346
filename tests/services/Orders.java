// Orders SECONDS: an HTTP service on loopback, with clients of its own that keep it busy.
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.GZIPOutputStream;

public class Orders {
	record Order(int id, String customer, double price) {}

	static final Pattern CUSTOMER = Pattern.compile("[a-z]+-(\\d+)");

	static List<Order> load(long seed) {
		Random random = new Random(seed);
		List<Order> orders = new ArrayList<>();
		for (int i = 0; i < 400; i++)
			orders.add(new Order(i, "customer-" + random.nextInt(60), random.nextDouble() * 100));
		return orders;
	}

	static String summarize(List<Order> orders) {
		Map<String, Double> totals = orders.stream()
			.filter(order -> CUSTOMER.matcher(order.customer()).matches())
			.sorted(Comparator.comparingDouble(Order::price))
			.collect(Collectors.groupingBy(
				Order::customer, TreeMap::new, Collectors.summingDouble(Order::price)));
		StringBuilder text = new StringBuilder();
		totals.forEach((name, total) -> text.append(String.format("%s %.2f%n", name, total)));
		return text.toString();
	}

	static void handle(HttpExchange exchange) throws IOException {
		byte[] text = summarize(load(exchange.getRequestURI().hashCode()))
			.getBytes(StandardCharsets.UTF_8);
		ByteArrayOutputStream body = new ByteArrayOutputStream();
		try (GZIPOutputStream packer = new GZIPOutputStream(body)) {
			packer.write(text);
			byte[] digest = MessageDigest.getInstance("SHA-256").digest(text);
			exchange.getResponseHeaders().add("ETag", Base64.getEncoder().encodeToString(digest));
		} catch (NoSuchAlgorithmException missing) {
			throw new IOException(missing);
		}
		exchange.sendResponseHeaders(200, body.size());
		body.writeTo(exchange.getResponseBody());
		exchange.close();
	}

	public static void main(String[] args) throws Exception {
		System.setProperty("sun.net.httpserver.nodelay", "true");
		HttpServer server =
			HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
		server.createContext("/", Orders::handle);
		server.setExecutor(Executors.newFixedThreadPool(4));
		server.start();
		String root = "http://127.0.0.1:" + server.getAddress().getPort() + "/";
		long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
		System.out.println("serving");
		for (int i = 0; System.nanoTime() < end; i++)
			try (InputStream reply = URI.create(root + i).toURL().openStream()) {
				reply.readAllBytes();
			}
		System.exit(0);
	}
}
