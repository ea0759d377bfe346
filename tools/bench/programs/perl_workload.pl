# perl_workload.pl SEED ROUNDS: everyday Perl on made-up data. Prints a checksum for each task.
# The seed chooses the data, the order of the tasks, and how much of each there is.
use strict;
use warnings;

my ($seed, $rounds) = @ARGV;
srand $seed;

sub below { int rand shift }
sub one_of { $_[rand @_] }

my @syllables = qw(an ber co da el fi gor hu in ja ka lo mi ne or pa qui ro st ta un ve wo xy ing ed);
my @words = map { join '', map { one_of(@syllables) } 0 .. below(4) } 1 .. 600;

# As in prose, a few words are far more common than the rest.
sub word { $words[@words * rand() ** 3] }
sub sentence { ucfirst join(' ', map { word() . (below(9) ? '' : ',') } 0 .. 3 + below(12)) . one_of(qw(. . . ? !)) }
sub paragraph { join ' ', map { sentence() } 1 .. shift }

package Account {
	sub new {
		my ($class, %args) = @_;
		return bless { balance => 0, history => [], %args }, $class;
	}
	sub owner { $_[0]{owner} }
	sub balance { $_[0]{balance} }
	sub fee { 0 }
	sub deposit {
		my ($self, $amount) = @_;
		$self->{balance} += $amount;
		push @{ $self->{history} }, { amount => $amount, after => $self->balance };
		shift @{ $self->{history} } if @{ $self->{history} } > 8;
		return $self;
	}
	sub withdraw {
		my ($self, $amount) = @_;
		$amount += $self->fee($amount);
		die { owner => $self->owner, short => $amount - $self->balance } if $amount > $self->balance;
		return $self->deposit(-$amount);
	}
}

package Savings {
	our @ISA = 'Account';
	sub fee { $_[1] > 100 ? 2 : 1 }
	sub add_interest { $_[0]->deposit(int $_[0]->balance * 0.015) }
}

package Business {
	our @ISA = 'Savings';
	sub fee { my $self = shift; $self->SUPER::fee(@_) + int $_[0] / 50 }
}

sub accounts {
	my @accounts = map { one_of(qw(Account Savings Business))->new(owner => word()) } 1 .. 20;
	my $refused = 0;
	for (1 .. 250) {
		my ($from, $to) = map { $accounts[rand @accounts] } 1, 2;
		my $amount = 1 + below(200);
		$from->deposit(below(150));
		eval { $from->withdraw($amount); $to->deposit($amount); 1 } or $refused += $@->{short};
		$to->add_interest if $to->can('add_interest') && !$to->isa('Business');
	}
	return join ',', $refused, map { ref($_) . $_->balance } @accounts;
}

sub word_index {
	my (%count, %next, %anagrams);
	my $previous = '';
	for my $word (map { lc } paragraph(45) =~ /(\w+)/g) {
		$count{$word}++;
		$next{$previous}{$word}++;
		$previous = $word;
	}
	push @{ $anagrams{ join '', sort split // } }, $_ for sort keys %count;
	delete @count{ grep { length() < 3 } keys %count };
	my @top = (sort { $count{$b} <=> $count{$a} || $a cmp $b } keys %count)[0 .. 19];
	return join ' ', scalar(keys %anagrams), map { "$_=" . keys %{ $next{$_} // {} } } @top;
}

sub access_log {
	my $log = '';
	for (1 .. 90) {
		$log .= sprintf qq{10.%d.%d.%d - %s [%02d/%s/2024:%02d:%02d:%02d] "%s /%s/%s.%s?id=%d&q=%s%%20%s" %d %d\n},
			below(3), below(4), below(256), word(), 1 + below(28), one_of(qw(Jan Feb Mar)), below(24),
			below(60), below(60), one_of(qw(GET GET GET POST PUT)), word(), word(),
			one_of(qw(html PNG css js)), below(9999), word(), word(), one_of(200, 200, 200, 304, 404, 500),
			below(50000);
	}
	my (%bytes, %hours, %queries);
	for my $line (split /^/, $log) {
		chomp $line;
		my ($host, $hour, $method, $url, $status, $size) =
			$line =~ m{^(\d+(?:\.\d+){3}) \S+ \w+ \[[^:]+:(\d\d):[^\]]*\] "([A-Z]+) (.*?)" (\d{3}) (\d+)$}
			or die "cannot parse $line";
		next if $url =~ /\.(?:png|gif|jpe?g|css)\b/i or $status >= 500;
		my %query = map { split /=/, $_, 2 } split /&/, substr $url, index($url, '?') + 1;
		s/%([0-9a-f]{2})/chr hex $1/gie for values %query;
		$queries{ $query{q} }++;
		$bytes{ $host =~ s/\.\d+$//r }{$method} += $size;
		$hours{ $hour + 0 }++;
	}
	return join ';', scalar(keys %queries), @hours{ sort { $a <=> $b } keys %hours },
		map { my $net = $_; map { "$net $_ $bytes{$net}{$_}" } sort keys %{ $bytes{$net} } } sort keys %bytes;
}

sub markup {
	my %variables = map { $_ => sentence() } qw(title author footer);
	my $text = paragraph(25);
	$text =~ s/\b(\w+ing)\b/*$1*/g;
	$text =~ s/\b(?:ber|gor|qui)\w*/'{{ ' . one_of(qw(title author footer none)) . ' }}'/ge;
	$text =~ s/\{\{\s*(\w+)\s*\}\}/exists $variables{$1} ? $variables{$1} : "<$1>"/ge;
	my %entities = ('<' => '&lt;', '>' => '&gt;', '&' => '&amp;');
	$text =~ s/([<>&])/$entities{$1}/g;
	$text =~ s{\*([^*]+)\*}{<em>\u$1</em>}g;
	$text =~ s/\b(\w+)\s+\1\b/$1/gi;
	$text =~ s/(?<=[.?!]) (?=[A-Z])/  /g;
	my @lines = $text =~ /(\S.{0,70})(?:\s+|$)/g;
	(my $accented = $text) =~ tr/aeo/\x{101}\x{113}\x{14d}/;
	my $long_words = () = uc($accented) =~ /\w{7,}/g;
	utf8::encode($accented);
	my $number = 0;
	return join "\n", $long_words, length $accented, map { sprintf '%3d %-72s|', ++$number, $_ } @lines;
}

sub document {
	my ($depth) = @_;
	my $kind = $depth ? below(5) : 3 + below(2);
	return { map { word() => document($depth - 1) } 0 .. below(5) } if $kind < 2;
	return [ map { document($depth - 1) } 0 .. below(5) ] if $kind == 2;
	return $kind == 3 ? word() : below(100000) / 100;
}

sub to_json {
	my ($value) = @_;
	return '[' . join(', ', map { to_json($_) } @$value) . ']' if ref $value eq 'ARRAY';
	return '{' . join(', ', map { qq{"$_": } . to_json($value->{$_}) } sort keys %$value) . '}' if ref $value;
	return $value =~ /^-?\d+(?:\.\d+)?$/ ? $value : qq{"$value"};
}

# Parses $_ from pos() on.
sub from_json {
	/\G[\s,:]*/gc;
	return $1 if /\G"([^"]*)"/gc;
	return $1 + 0 if /\G(-?[\d.]+)/gc;
	my @items;
	/\G([\[{])/gc or die 'bad JSON at ' . pos;
	my $is_list = $1 eq '[';
	push @items, from_json() until /\G\s*[\]}]/gc;
	return $is_list ? \@items : {@items};
}

sub json {
	local $_ = to_json([ map { document(3) } 1 .. 14 ]);
	return to_json(from_json());
}

sub table {
	my @rows = map { { id => $_, name => word(), price => below(10000) / 100, stock => below(50) } } 1 .. 120;
	my @by_value = map { $_->[1] } sort { $b->[0] <=> $a->[0] } map { [ $_->{price} * $_->{stock}, $_ ] } @rows;
	my @by_name = sort { $a->{name} cmp $b->{name} or $a->{id} <=> $b->{id} } grep { $_->{stock} } @rows;
	my @records = sort map { pack 'A12 N n', @$_{qw(name id stock)} } @by_value;
	my @csv = map { join ',', unpack 'A12 N n', $_ } reverse splice @records, 0, 60;
	return join "\n", @csv, map { sprintf '%-14s %8.2f %04x', @$_{qw(name price id)} } @by_name[0 .. 39];
}

sub edit_distance {
	my ($from, $to) = @_;
	my @above = 0 .. length $to;
	for my $i (1 .. length $from) {
		my @row = $i;
		for (my $j = 1; $j <= length $to; $j++) {
			my $best = $above[$j - 1] + (substr($from, $i - 1, 1) ne substr($to, $j - 1, 1));
			$best = $above[$j] + 1 if $above[$j] + 1 < $best;
			$best = $row[-1] + 1 if $row[-1] + 1 < $best;
			push @row, $best;
		}
		@above = @row;
	}
	return $above[-1];
}

sub algorithms {
	my @edges = map { [ map { below(150) } 0 .. below(5) ] } 1 .. 150;
	my ($seen, @queue, @distance) = ('', 0 .. 2);
	while (defined(my $node = shift @queue)) {
		for my $next (@{ $edges[$node] }) {
			next if vec $seen, $next, 1;
			vec($seen, $next, 1) = 1;
			$distance[$next] = ($distance[$node] // 0) + 1;
			push @queue, $next;
		}
	}
	my ($hash, $squares) = (5381, 0);
	for (grep { defined } @distance) {
		$hash = (($hash << 5) + $hash ^ $_) & 0xffffff;
		$squares += ($_ - 4.5) ** 2;
	}
	return join ' ', $hash % 1009, sprintf('%.3f', sqrt $squares), map { edit_distance(word(), word()) } 1 .. 30;
}

sub expression {
	my ($depth) = @_;
	return one_of('$x', '$row->{y}', 'length($row->{name})', below(100)) unless $depth;
	my ($left, $right) = map { expression(below($depth)) } 1, 2;
	return one_of("($left + $right)", "($left - $right)", "($left > 9 ? $right : 1)", "abs($left * $right)");
}

sub generated_code {
	my @totals;
	for (1 .. 12) {
		my $code = eval 'sub { my ($x, $row) = @_; return ' . expression(4) . ' }' or die $@;
		my $total = 0;
		my $add = sub { $total += $code->(@_) % 1000 };
		$add->($_, { y => $_ * 2, name => word() }) for 1 .. 25;
		push @totals, $total;
	}
	return "@totals";
}

my %tasks = map { $_ => main->can($_) } qw(accounts word_index access_log markup json table algorithms generated_code);
my @deck = map { ($_) x (2 + below(3)) } sort keys %tasks;
my %checksums;
for (1 .. $rounds) {
	my @left = @deck;
	while (my $name = splice @left, rand @left, 1) {
		$checksums{$name} = (($checksums{$name} // 0) * 31 + unpack '%32N*', $tasks{$name}->()) % 1000000007;
	}
}
print "$_ $checksums{$_}\n" for sort keys %checksums;
