/* PHP's machinery is the Zend engine. Each extension lists its functions in a zend_module_entry. */
#include "symbols/runtime/machinery/machinery_rules.h"

static const struct name_rule names[] = {
	{ ROLE_COLLECTOR, "zend_gc_collect_cycles", PART_COLLECTOR },
	{ ROLE_KEPT,
	  "compile_* zend_compile* zendparse lex_scan open_file_for_scanning pass_two zend_ast_* "
	  "zend_do_link_class zend_do_inheritance* zend_optimize* zend_ssa_* zend_build_* "
	  "zend_infer* zend_dump_*",
	  PART_COMPILER },
	/* It fills in the handlers of closures, generators and exceptions. */
	{ ROLE_MACHINERY, "zend_register_default_classes", NULL },
	{ ROLE_KEPT,
	  "zif_* zim_* zflf_* main zend_sort zend_insert_sort zend_hash_sort* "
	  "zend_execute_script* zend_eval_* zend_*activate* zend_startup* zend_shutdown "
	  "zend_stream_* zend_register_* zend_error* zend_signal* zend_*timeout "
	  "zend_multibyte_* zend_ini_* zend_parse_ini_* zend_highlight",
	  NULL },
	{ ROLE_MACHINERY,
	  "execute_* ZEND_* zend_* _zend_* __zend_* zval_* _zval_* zendi_* _emalloc* _efree* "
	  "_erealloc* _ecalloc _estr* _safe_* *_function rc_dtor_func object_* _object_* convert_* "
	  "_convert_* _try_convert_* _is_numeric_* is_numeric_* instanceof_* _call_user_function* "
	  "add_assoc_* add_index_* add_next_index_* array_set_zval_key smart_str_* _smart_string_* "
	  "gc_possible_root gc_remove_from_buffer destroy_* rebuild_object_properties*",
	  NULL },
	{ ROLE_KEPT, "php_* _php_* sapi_*", NULL },
	{},
};

/* In words. */
enum {
	MODULE_NAME = 4, /* zend_module_entry, after its size and the version of the API */
	MODULE_FUNCTIONS = 5,
	FUNCTION_NAME = 0, /* zend_function_entry */
	FUNCTION_HANDLER = 1,
	FUNCTION_SIZE = 4,
	FUNCTION_SIZE_FROM_8_4 = 6,
};

#define MODULE_ENTRY_BYTES 168
#define API_7_0 20151012
#define API_8_4 20240924
#define API_MAX 21000000

static void read_table(struct function_sorter *sorter, const struct call_graph *graph, uint64_t at)
{
	const struct loaded_binary *binary = graph->binary;
	uint64_t head = loaded_binary_word(binary, at, 0), api = head >> 32, row;
	size_t size = api >= API_8_4 ? FUNCTION_SIZE_FROM_8_4 : FUNCTION_SIZE;
	struct table_entry entry = { .role = ROLE_KEPT };

	if ((uint32_t)head != MODULE_ENTRY_BYTES || api < API_7_0 || api > API_MAX)
		return;
	entry.part = loaded_binary_name(binary, loaded_binary_word(binary, at, MODULE_NAME));
	row = loaded_binary_word(binary, at, MODULE_FUNCTIONS);
	for (int i = 0; entry.part && row && i < TABLE_ROWS_MAX; i++, row += size * POINTER_SIZE) {
		entry.name =
			loaded_binary_name(binary, loaded_binary_word(binary, row, FUNCTION_NAME));
		entry.address = loaded_binary_word(binary, row, FUNCTION_HANDLER);
		if (!entry.name)
			break;
		function_sorter_add(sorter, &entry);
	}
}

const struct machinery_rules php_machinery = {
	.language = "php",
	.loops = "execute_ex",
	.names = names,
	.default_role = ROLE_KEPT,
	.builtins_have_frames = true,
	.opcode_count_min = 1000, /* unless it was built by gcc, which has labels in execute_ex() */
	.read_table = read_table,
};
