-- A small shop. postgresql_workload.py fills the tables and sends the statements.
-- In single-user mode with -j, a semicolon and then an empty line end a statement.

CREATE TABLE customers (
	id int PRIMARY KEY,
	name text NOT NULL,
	region int NOT NULL,
	referrer int,
	balance numeric(12, 2) NOT NULL DEFAULT 0,
	settings jsonb
);

CREATE TABLE products (
	id int PRIMARY KEY,
	title varchar(80) NOT NULL,
	category int NOT NULL,
	price numeric(8, 2) NOT NULL CHECK (price > 0),
	stock int NOT NULL,
	tags int[]
);

CREATE TABLE orders (
	id serial PRIMARY KEY,
	customer int NOT NULL REFERENCES customers,
	placed timestamp NOT NULL,
	status text NOT NULL DEFAULT 'new'
);

CREATE TABLE items (
	order_id int REFERENCES orders ON DELETE CASCADE,
	position int,
	product int NOT NULL REFERENCES products,
	quantity int NOT NULL,
	PRIMARY KEY (order_id, position)
);

CREATE TABLE page_views (page text PRIMARY KEY, views bigint NOT NULL);

CREATE TABLE price_changes (product int, old_price numeric, new_price numeric);

CREATE INDEX ON customers (name);
CREATE INDEX ON customers (referrer);
CREATE INDEX ON products (category, price);
CREATE INDEX ON orders (customer);
CREATE INDEX ON orders (placed);
CREATE INDEX ON items (product);

CREATE VIEW order_totals AS
	SELECT o.id, o.customer, o.placed, sum(i.quantity * p.price) AS total
	FROM orders o JOIN items i ON i.order_id = o.id JOIN products p ON p.id = i.product
	GROUP BY o.id, o.customer, o.placed;

CREATE FUNCTION log_price_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO price_changes VALUES (NEW.id, OLD.price, NEW.price);
	RETURN NEW;
END $$;

CREATE TRIGGER price_changed AFTER UPDATE OF price ON products
	FOR EACH ROW EXECUTE FUNCTION log_price_change();

CREATE FUNCTION place_order(buyer int, wanted int[], at timestamp) RETURNS numeric
LANGUAGE plpgsql AS $$
DECLARE
	new_order int;
	unit_price numeric;
	total numeric := 0;
BEGIN
	INSERT INTO orders (customer, placed) VALUES (buyer, at) RETURNING id INTO new_order;
	FOR n IN 1 .. cardinality(wanted) LOOP
		UPDATE products SET stock = stock - n WHERE id = wanted[n] AND stock >= n
			RETURNING price INTO unit_price;
		CONTINUE WHEN NOT FOUND;
		INSERT INTO items VALUES (new_order, n, wanted[n], n);
		total := total + n * unit_price;
	END LOOP;
	UPDATE customers SET balance = balance - total WHERE id = buyer;
	RETURN total;
END $$;

CREATE FUNCTION account_statement(buyer int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	line record;
	result text := '';
	points int := 0;
BEGIN
	FOR line IN SELECT * FROM order_totals WHERE customer = buyer ORDER BY id LOOP
		points := points + CASE WHEN line.total > 500 THEN 5 ELSE 1 END;
		result := result || format('%s: %s; ', to_char(line.placed, 'DD Mon'), line.total);
	END LOOP;
	IF NOT FOUND THEN
		RETURN 'no orders';
	END IF;
	RETURN result || points || ' points';
END $$;

