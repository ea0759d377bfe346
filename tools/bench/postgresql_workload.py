"""The statements that PostgreSQL gets: a shop's transactions, with some reports among them."""

import random
import re
from datetime import date, timedelta

from fdo_program import WORKLOADS

SCHEMA = WORKLOADS / "postgresql_schema.sql"
CUSTOMERS, PRODUCTS, ORDERS, REGIONS, CATEGORIES = 600, 400, 2000, 12, 20
SYLLABLES = "an ber co da el fi gor hu in ja ka lo mi ne or pa qui ro st ta".split()

# How often each comes in a round, roughly, and the statement. <KIND> stands for a random value.
# No result depends on the plan, because every ORDER BY is complete.
STATEMENTS = [
    (30, "SELECT name, balance, settings ->> 'language' FROM customers WHERE id = <customer>"),
    (12, "EXECUTE product_page(<product>)"),
    (8, "SELECT id, title, price FROM products WHERE category = <category> "
        "AND price BETWEEN <small> AND 90 ORDER BY price, id LIMIT 5"),
    (8, "SELECT p.title, i.quantity, o.status FROM orders o JOIN items i ON i.order_id = o.id "
        "JOIN products p ON p.id = i.product WHERE o.id = <order> ORDER BY i.position"),
    (8, "SELECT place_order(<customer>, ARRAY[<product>, <product>, <product>], '<day> 12:30')"),
    (4, "SELECT account_statement(<customer>)"),
    (8, "BEGIN; UPDATE customers SET balance = balance - <small> WHERE id = <customer>; "
        "UPDATE orders SET status = 'paid' WHERE id = <order>; COMMIT"),
    (8, "INSERT INTO page_views VALUES ('/<syllable>/<syllable>', 1) "
        "ON CONFLICT (page) DO UPDATE SET views = page_views.views + 1 RETURNING views"),
    (3, "UPDATE products SET price = round(price * 1.02, 2), stock = stock + <small> "
        "WHERE id IN (<product>, <product>)"),
    (2, "DELETE FROM orders WHERE id = <order> AND status <> 'paid'"),
    (2, "SELECT id, initcap(name) FROM customers WHERE name LIKE '%<syllable><syllable>%' "
        "OR name ~ '^<syllable>.*[aeiou] <syllable>' ORDER BY name, id LIMIT 5"),
    (2, "SELECT count(*), max(title) FROM products WHERE tags && ARRAY[<small>, <small>]"),
    (2, "WITH RECURSIVE referred AS (SELECT id, 0 AS depth FROM customers WHERE id = <small> "
        "UNION ALL SELECT c.id, depth + 1 FROM customers c JOIN referred r ON c.referrer = r.id) "
        "SELECT depth, count(*) FROM referred GROUP BY 1 ORDER BY 1"),
    (1, "SELECT c.region, count(DISTINCT o.id), round(avg(i.quantity * p.price), 2) "
        "FROM customers c JOIN orders o ON o.customer = c.id JOIN items i ON i.order_id = o.id "
        "JOIN products p ON p.id = i.product WHERE o.placed >= '<day>' AND p.category = <category> "
        "GROUP BY 1 HAVING count(*) > 1 ORDER BY 1"),
    (1, "SELECT date_trunc('month', placed), status, count(*), min(customer) FROM orders "
        "WHERE customer % <small> = 0 GROUP BY ROLLUP (1, 2) ORDER BY 1, 2 LIMIT 8"),
    (1, "SELECT id, rank() OVER (ORDER BY total DESC), sum(total) OVER (ORDER BY placed, id) "
        "FROM order_totals WHERE customer BETWEEN 1 AND <small> ORDER BY 2, 1 LIMIT 5"),
    (1, "SELECT count(*), string_agg(left(name, 2), '' ORDER BY id) FROM customers c "
        "WHERE region = <region> AND NOT EXISTS (SELECT FROM orders WHERE customer = c.id "
        "AND placed > '<day>') AND balance >= (SELECT avg(balance) FROM customers)"),
    (1, "SELECT jsonb_agg(jsonb_build_object('title', title, 'sold', sold) ORDER BY id) FROM "
        "(SELECT p.id, title, coalesce(sum(quantity), 0) AS sold FROM products p LEFT JOIN items "
        "ON product = p.id WHERE category = <category> GROUP BY p.id) AS sales WHERE sold > 30"),
]  # fmt: skip


def script(statements: list[str]) -> str:
    return "".join(f"{statement};\n\n" for statement in statements)


def load(seed: int) -> str:
    """Creates and fills the tables."""
    syllable = f"(ARRAY{SYLLABLES})[1 + floor(random() * {len(SYLLABLES)})]"
    words = f"{syllable} || {syllable} || ' ' || {syllable} || {syllable} || {syllable}"

    def up_to(limit: int | str) -> str:
        return f"1 + floor(random() * {limit})::int"

    return SCHEMA.read_text() + script(
        [
            f"SELECT setseed(1.0 / {seed + 1})",
            f"INSERT INTO customers SELECT n, {words}, {up_to(REGIONS)}, "
            f"nullif({up_to('n')}, n), {up_to(900)}, "
            f"jsonb_build_object('language', {syllable}, 'newsletter', random() < 0.3) "
            f"FROM generate_series(1, {CUSTOMERS}) n",
            f"INSERT INTO products SELECT n, {words}, {up_to(CATEGORIES)}, 1 + random() * 120, "
            f"{up_to(200)}, ARRAY[{up_to(40)}, {up_to(40)}] FROM generate_series(1, {PRODUCTS}) n",
            f"INSERT INTO orders (customer, placed, status) SELECT {up_to(CUSTOMERS)}, "
            "timestamp '2024-01-01' + random() * interval '365 days', "
            f"(ARRAY['new', 'paid', 'sent'])[{up_to(3)}] FROM generate_series(1, {ORDERS})",
            f"INSERT INTO items SELECT id, n, {up_to(PRODUCTS)}, {up_to(4)} "
            "FROM orders, generate_series(1, 1 + customer % 4) n",
            "VACUUM (FREEZE, ANALYZE)",
        ]
    )


def mix(seed: int, rounds: int) -> str:
    """The seed chooses the values, the order of the statements, and the share of each."""
    chance = random.Random(seed)
    limits = {
        "customer": CUSTOMERS,
        "product": PRODUCTS,
        "order": ORDERS,
        "region": REGIONS,
        "category": CATEGORIES,
        "small": 40,
    }

    def value(placeholder: re.Match[str]) -> str:
        match placeholder[1]:
            case "syllable":
                return chance.choice(SYLLABLES)
            case "day":
                return str(date(2024, 1, 1) + timedelta(chance.randrange(365)))
            case kind:
                return str(chance.randint(1, limits[kind]))

    weights = [weight * chance.uniform(0.5, 1.5) for weight, _ in STATEMENTS]
    chosen = chance.choices([text for _, text in STATEMENTS], weights, k=100 * rounds)
    return script(
        [
            "PREPARE product_page(int) AS SELECT title, price, stock > 0, "
            "(SELECT count(*) FROM items WHERE product = $1) FROM products WHERE id = $1",
            *(re.sub(r"<(\w+)>", value, text) for text in chosen),
        ]
    )
