// A small order-processing job: objects, strings, JSON, regular expressions, sorting, arithmetic.

function Random(seed) {
    this.state = seed;
}

Random.prototype.below = function (limit) {
    this.state = (this.state * 48271) % 2147483647;
    return this.state % limit;
};

function word(random) {
    var text = "";
    for (var length = 3 + random.below(6); length > 0; length--)
        text += String.fromCharCode(97 + random.below(26));
    return text;
}

function makeOrders(random, count) {
    var orders = [];
    for (var id = 0; id < count; id++) {
        var items = [];
        for (var left = 1 + random.below(4); left > 0; left--)
            items.push({ name: word(random), cents: random.below(10000), count: 1 + random.below(5) });
        orders.push({ id: id, email: word(random) + "@" + word(random) + ".example", items: items });
    }
    return orders;
}

function total(order) {
    return order.items.reduce(function (sum, item) { return sum + item.cents * item.count; }, 0);
}

function editDistance(a, b) {
    var row = [];
    for (var j = 0; j <= b.length; j++)
        row[j] = j;
    for (var i = 1; i <= a.length; i++) {
        var diagonal = row[0]++;
        for (j = 1; j <= b.length; j++) {
            var cost = diagonal + (a.charCodeAt(i - 1) === b.charCodeAt(j - 1) ? 0 : 1);
            diagonal = row[j];
            row[j] = Math.min(cost, row[j] + 1, row[j - 1] + 1);
        }
    }
    return row[b.length];
}

function main(seed, rounds) {
    var random = new Random(seed), checksum = 0;
    for (; rounds > 0; rounds--) {
        var orders = JSON.parse(JSON.stringify(makeOrders(random, 200))), byDomain = {};
        orders.sort(function (a, b) { return total(a) - total(b) || a.id - b.id; });
        orders.forEach(function (order, index) {
            var parts = /^(\w+)@(\w+)\./.exec(order.email);
            byDomain[parts[2]] = (byDomain[parts[2]] || 0) + total(order);
            checksum = (checksum * 31 + index * editDistance(parts[1], parts[2])) % 1000003;
        });
        checksum += Object.keys(byDomain).length;
    }
    return checksum;
}
