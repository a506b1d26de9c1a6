/*
 * Most functions of a stripped interpreter have no name, so roles are derived:
 *
 * 1. The names that there are, and the interpreter's tables of types, built-in functions and
 *    opcodes, give some functions their role. Nothing below changes those.
 * 2. What the garbage collector uses is part of it, unless much else uses it too.
 * 3. What mostly the machinery uses is machinery.
 * 4. All else is kept. If only one part of the interpreter uses it, it is labelled with that part.
 *
 * The limits below were chosen by comparing stripped builds with their debug symbols.
 */
#include "symbols/runtime/machinery/function_sorter.h"

/*
 * How many users a function of the collector may have outside it. The first two levels have some,
 * as the allocator that starts a collection is inlined. Further down, only those do that are near
 * enough to the entry to be from its source file, where most static functions come first.
 */
#define COLLECTOR_BYTES_BEFORE (64 << 10)
#define COLLECTOR_BYTES_AFTER (16 << 10)
#define COLLECTOR_USERS_MAX 4
#define COLLECTOR_ENTRY_USERS_MAX 40
/* A function with so many users in the machinery belongs to it, whatever else uses it. */
#define MACHINERY_USERS_MIN 5
/* It is worse to hide an extension than to show a helper. */
#define KNOWN_PART_VOTES 2
#define VOTE_ROUNDS 32
#define CALL_HELPER_USERS_MIN 3
#define CALL_HELPER_BYTES_MAX 2048
/* Bounds the time and memory for a crafted file. An interpreter has a tenth as many. */
#define TABLE_ENTRIES_MAX 500000
#define STRING_CHUNK_BYTES 16384

/* For a function that has several names, or is used by several parts. */
static const char ambiguous[] = "";

struct sorted_function {
	uint64_t start;
	enum function_role role;
	bool is_fixed; /* by step 1 */
	bool is_loop;
	bool is_opcode;
	uint32_t opcode_users;
	uint32_t machinery_users;
	uint32_t collector_users;
	uint32_t collector_depth; /* below `collector_entry`, the function that a rule names */
	const struct sorted_function *collector_entry;
	const char *name; /* these two are in the sorter's strings, `ambiguous` or NULL */
	const char *part;
};

struct function_sorter {
	const struct machinery_rules *rules;
	struct call_graph graph;
	struct sorted_function *functions;
	GStringChunk *strings;
	unsigned int table_entries;
	uint64_t opcodes_end; /* of the last row of pointers to functions */
};

static const char *intern(struct function_sorter *sorter, const char *text)
{
	return text ? g_string_chunk_insert_const(sorter->strings, text) : ambiguous;
}

/* Returns whether `*known` has changed, which it does at most twice. */
static bool merge_text(const char **known, const char *text)
{
	const char *before = *known;

	*known = !before || before == text ? text : ambiguous;
	return *known != before;
}

void function_sorter_add(struct function_sorter *sorter, const struct table_entry *entry)
{
	uint32_t index = call_graph_function(&sorter->graph, entry->address);
	struct sorted_function *function;
	g_autofree char *name = NULL;

	if (sorter->table_entries++ >= TABLE_ENTRIES_MAX || index == NO_FUNCTION)
		return;
	if (entry->name)
		name = g_strconcat(entry->scope ?: "", entry->scope ? "." : "", entry->name, NULL);
	function = &sorter->functions[index];
	function->role = MAX(function->role, entry->role);
	function->is_fixed = true;
	merge_text(&function->name, intern(sorter, name));
	merge_text(&function->part, intern(sorter, entry->part));
}

static void read_opcode_table(struct function_sorter *sorter, uint64_t address)
{
	const struct call_graph *graph = &sorter->graph;
	unsigned int count = 0;
	uint64_t handler;

	if (!sorter->rules->opcode_count_min || address < sorter->opcodes_end)
		return;
	while ((handler = loaded_binary_word(graph->binary, address, count)) &&
	       call_graph_function(graph, handler) != NO_FUNCTION)
		count++;
	sorter->opcodes_end = address + count * POINTER_SIZE;
	for (unsigned int i = 0; count >= sorter->rules->opcode_count_min && i < count; i++) {
		handler = loaded_binary_word(graph->binary, address, i);
		function_sorter_add(sorter,
				    &(struct table_entry){ handler, .role = ROLE_MACHINERY });
		sorter->functions[call_graph_function(graph, handler)].is_opcode = true;
	}
}

/* The function that the word at `address` plus `index` words points to, or NULL. */
static struct sorted_function *function_in_data(const struct function_sorter *sorter,
						uint64_t address, int index)
{
	const struct call_graph *graph = &sorter->graph;
	uint32_t function =
		call_graph_function(graph, loaded_binary_word(graph->binary, address, index));

	return function == NO_FUNCTION ? NULL : &sorter->functions[function];
}

/*
 * A function in a table that no rule reads has users that are not known. Between two functions of
 * the machinery, as in Python's table of operators, it is one too.
 */
static void read_other_pointer(void *sorter, uint64_t address)
{
	struct sorted_function *function = function_in_data(sorter, address, 0);

	if (!function || function->is_fixed)
		return;
	function->part = ambiguous;
	for (int side = -1; side <= 1; side += 2) {
		const struct sorted_function *neighbour = function_in_data(sorter, address, side);

		if (!neighbour || !neighbour->is_fixed || neighbour->role != ROLE_MACHINERY)
			return;
	}
	function->role = ROLE_MACHINERY;
}

static void read_tables_at(void *context, uint64_t address)
{
	struct function_sorter *sorter = context;

	if (sorter->table_entries >= TABLE_ENTRIES_MAX)
		return;
	read_opcode_table(sorter, address);
	if (sorter->rules->read_table)
		sorter->rules->read_table(sorter, &sorter->graph, address);
}

/* A symbol's name outranks the tables. */
static void apply_name_rules(struct function_sorter *sorter, uint32_t index)
{
	static const struct name_rule plt_stub = { .role = ROLE_MACHINERY };
	const char *name = call_graph_name(&sorter->graph, index);
	struct sorted_function *function = &sorter->functions[index];
	const struct name_rule *rule = NULL;

	if (*name)
		rule = g_str_has_suffix(name, "@plt") ? &plt_stub
						      : name_rules_find(sorter->rules->names, name);
	if (!rule)
		return;
	function->role = rule->role;
	function->is_fixed = true;
	if (rule->part || !function->part)
		function->part = intern(sorter, rule->part);
}

static void mark_loop(struct function_sorter *sorter, uint32_t index)
{
	sorter->functions[index].role = ROLE_MACHINERY;
	sorter->functions[index].is_fixed = sorter->functions[index].is_loop = true;
}

static uint32_t find_function(const struct call_graph *graph, const char *patterns, uint32_t from)
{
	for (uint32_t i = from; patterns && i < graph->count; i++)
		if (name_patterns_match(patterns, call_graph_name(graph, i)))
			return i;
	return NO_FUNCTION;
}

static void find_loops(struct function_sorter *sorter)
{
	const struct machinery_rules *rules = sorter->rules;
	const struct call_graph *graph = &sorter->graph;
	uint32_t loop = find_function(graph, rules->loops, 0), caller;

	if (loop == NO_FUNCTION &&
	    (caller = find_function(graph, rules->loop_caller, 0)) != NO_FUNCTION)
		loop = call_graph_last_callee(graph, caller);
	for (; loop != NO_FUNCTION; loop = find_function(graph, rules->loops, loop + 1))
		mark_loop(sorter, loop);
	for (size_t i = 0; i < graph->cold_parts->len; i++) {
		struct call_edge jump = g_array_index(graph->cold_parts, struct call_edge, i);

		if (sorter->functions[jump.from].is_loop && graph->user_counts[jump.to] == 1)
			mark_loop(sorter, jump.to);
	}
}

/* An extension's function may have a call inlined too, but it is larger, or has few users. */
static void find_call_helpers(struct function_sorter *sorter)
{
	const struct call_graph *graph = &sorter->graph;

	for (size_t i = 0; i < graph->edges->len; i++) {
		struct call_edge edge = g_array_index(graph->edges, struct call_edge, i);

		if (sorter->functions[edge.to].is_loop && !sorter->functions[edge.from].role &&
		    graph->user_counts[edge.from] >= CALL_HELPER_USERS_MIN &&
		    symtab_symbols(graph->symtab)[edge.from].size <= CALL_HELPER_BYTES_MAX)
			sorter->functions[edge.from].role = ROLE_MACHINERY;
	}
}

/* Each returns whether `used` has changed, and must in turn be shown to the functions it uses. */
typedef bool spread_step(const struct sorted_function *user, struct sorted_function *used,
			 uint32_t user_count);

static bool spread_collector(const struct sorted_function *user, struct sorted_function *used,
			     uint32_t user_count)
{
	const struct sorted_function *entry = user->collector_entry ?: user;
	bool is_near = used->start + COLLECTOR_BYTES_BEFORE > entry->start &&
		       used->start < entry->start + COLLECTOR_BYTES_AFTER;
	uint32_t others_max = 0;

	if (user == entry)
		others_max = COLLECTOR_ENTRY_USERS_MAX;
	else if (user->collector_depth == 1 || is_near)
		others_max = COLLECTOR_USERS_MAX;
	if (used->role || user_count - ++used->collector_users > others_max)
		return false;
	used->role = ROLE_COLLECTOR;
	used->part = user->part;
	used->collector_entry = entry;
	used->collector_depth = user->collector_depth + 1;
	return true;
}

static bool spread_part(const struct sorted_function *user, struct sorted_function *used,
			uint32_t user_count G_GNUC_UNUSED)
{
	return used->role == ROLE_KEPT && merge_text(&used->part, user->part);
}

/* Starts from the functions that have a part, and one of `roles`, a mask. */
static void spread(struct function_sorter *sorter, unsigned int roles, spread_step *step)
{
	g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint32_t));
	const struct call_graph *graph = &sorter->graph;
	struct sorted_function *functions = sorter->functions;

	for (uint32_t i = 0; i < graph->count; i++)
		if (roles & 1 << functions[i].role && functions[i].part)
			g_array_append_val(queue, i);
	for (size_t next = 0; next < queue->len; next++) {
		uint32_t user = g_array_index(queue, uint32_t, next);

		for (uint32_t i = graph->first_edges[user]; i < graph->first_edges[user + 1]; i++) {
			uint32_t used = call_graph_target(graph, i);

			if (!functions[used].is_fixed &&
			    step(&functions[user], &functions[used], graph->user_counts[used]))
				g_array_append_val(queue, used);
		}
	}
}

/* The chances that a random way up through a function's users ends in either role. */
struct vote {
	float machinery;
	float kept;
	uint32_t machinery_users;
};

static struct vote vote_of(const struct function_sorter *sorter, uint32_t index, struct vote sum)
{
	const struct sorted_function *function = &sorter->functions[index];
	enum function_role role =
		function->role == ROLE_ENTRY ? sorter->rules->default_role : function->role;
	float users = (float)sorter->graph.user_counts[index];

	if (role == ROLE_MACHINERY)
		return (struct vote){ .machinery = 1, .machinery_users = 1 };
	if (role)
		return (struct vote){ .kept = function->part == ambiguous ? 1 : KNOWN_PART_VOTES };
	return (struct vote){ sum.machinery / users, sum.kept / users, 0 };
}

static enum function_role role_by_vote(const struct function_sorter *sorter, struct vote sum)
{
	if (sum.machinery > sum.kept)
		return ROLE_MACHINERY;
	return sum.kept > 0 ? ROLE_KEPT : sorter->rules->default_role;
}

/*
 * Being reachable from the machinery is not enough: an error message leads to the tokenizer, and a
 * profile-guided build inlines `re.Pattern.match` into the code that makes calls.
 */
static void decide_by_users(struct function_sorter *sorter)
{
	const struct call_graph *graph = &sorter->graph;
	g_autofree struct vote *votes = g_new(struct vote, graph->count);
	g_autofree struct vote *sums = g_new0(struct vote, graph->count);

	for (int round = 0; round < VOTE_ROUNDS; round++) {
		for (uint32_t i = 0; i < graph->count; i++) {
			if (!sorter->functions[i].role &&
			    sums[i].machinery_users >= MACHINERY_USERS_MIN)
				sorter->functions[i].role = ROLE_MACHINERY;
			votes[i] = vote_of(sorter, i, sums[i]);
			sums[i] = (struct vote){};
		}
		for (size_t i = 0; i < graph->edges->len; i++) {
			struct call_edge edge = g_array_index(graph->edges, struct call_edge, i);

			sums[edge.to].machinery += votes[edge.from].machinery;
			sums[edge.to].kept += votes[edge.from].kept;
			sums[edge.to].machinery_users += votes[edge.from].machinery_users;
		}
	}
	for (uint32_t i = 0; i < graph->count; i++)
		if (!sorter->functions[i].role)
			sorter->functions[i].role = role_by_vote(sorter, sums[i]);
}

/* A function does not belong to one part if half of its users are machinery. */
static void unlabel_shared_helpers(struct function_sorter *sorter)
{
	const struct call_graph *graph = &sorter->graph;

	for (size_t i = 0; i < graph->edges->len; i++) {
		struct call_edge edge = g_array_index(graph->edges, struct call_edge, i);
		struct sorted_function *used = &sorter->functions[edge.to];

		used->machinery_users += sorter->functions[edge.from].role == ROLE_MACHINERY;
		if (used->role == ROLE_KEPT && !used->is_fixed &&
		    2 * used->machinery_users >= graph->user_counts[edge.to])
			used->part = ambiguous;
	}
}

static bool is_part_of_a_rule(const struct machinery_rules *rules, const char *part)
{
	for (const struct name_rule *rule = rules->names; part && rule->patterns; rule++)
		if (!g_strcmp0(rule->part, part))
			return true;
	return false;
}

/* The script frame `md5` says more than an address in the code that computes it. */
static void fold_unnamed_builtins(struct function_sorter *sorter)
{
	for (uint32_t i = 0; i < sorter->graph.count; i++)
		if (!*call_graph_name(&sorter->graph, i) &&
		    !is_part_of_a_rule(sorter->rules, sorter->functions[i].part))
			sorter->functions[i].role = ROLE_MACHINERY;
}

static void count_opcode_users(struct function_sorter *sorter)
{
	for (size_t i = 0; i < sorter->graph.edges->len; i++) {
		struct call_edge edge = g_array_index(sorter->graph.edges, struct call_edge, i);

		sorter->functions[edge.to].opcode_users += sorter->functions[edge.from].is_opcode;
	}
}

/* The loop is called through a pointer, so any helper that little else uses may be its caller. */
static enum native_role native_role_of(const struct function_sorter *sorter, uint32_t index)
{
	const struct sorted_function *function = &sorter->functions[index];

	if (function->role != ROLE_MACHINERY)
		return NATIVE_OWN;
	if (function->is_loop)
		return NATIVE_LOOP;
	if (sorter->rules->opcodes_reenter && function->opcode_users > 1 &&
	    function->opcode_users + 1 >= sorter->graph.user_counts[index])
		return NATIVE_REENTRY;
	return NATIVE_MACHINERY;
}

static void assign_roles(struct function_sorter *sorter)
{
	loaded_binary_foreach_word(sorter->graph.binary, read_tables_at, sorter);
	for (uint32_t i = 0; i < sorter->graph.count; i++) {
		struct sorted_function *function = &sorter->functions[i];

		function->start = symtab_symbols(sorter->graph.symtab)[i].start;
		apply_name_rules(sorter, i);
		if (!function->is_fixed && !sorter->graph.user_counts[i]) {
			function->role = sorter->rules->default_role;
			function->part = ambiguous;
		}
	}
	loaded_binary_foreach_word(sorter->graph.binary, read_other_pointer, sorter);
	find_loops(sorter);
	find_call_helpers(sorter);
	count_opcode_users(sorter);
	spread(sorter, 1 << ROLE_COLLECTOR, spread_collector);
	decide_by_users(sorter);
	unlabel_shared_helpers(sorter);
	spread(sorter, 1 << ROLE_KEPT | 1 << ROLE_COLLECTOR, spread_part);
	if (sorter->rules->builtins_have_frames)
		fold_unnamed_builtins(sorter);
}

static const char *unless_ambiguous(const char *text)
{
	return text == ambiguous ? NULL : text;
}

void functions_sort(const struct machinery_rules *rules, const struct loaded_binary *binary,
		    const struct symtab *symtab,
		    void (*visit)(void *context, const struct function_verdict *verdict),
		    void *context)
{
	struct function_sorter sorter = {
		.rules = rules,
		.functions = g_new0(struct sorted_function, symtab_count(symtab)),
		.strings = g_string_chunk_new(STRING_CHUNK_BYTES),
	};

	call_graph_init(&sorter.graph, binary, symtab);
	assign_roles(&sorter);
	for (uint32_t i = 0; i < sorter.graph.count; i++)
		visit(context, &(struct function_verdict){
				       &symtab_symbols(symtab)[i], native_role_of(&sorter, i),
				       unless_ambiguous(sorter.functions[i].name),
				       unless_ambiguous(sorter.functions[i].part) });
	call_graph_clear(&sorter.graph);
	g_string_chunk_free(sorter.strings);
	g_free(sorter.functions);
}
