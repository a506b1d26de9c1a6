/*
 * CPython's machinery is its evaluation loop, and the types and functions of `builtins`. Each type
 * and module lists its functions in static data. Those tables are recognised by their shape, and
 * counted from their name, since the object header before it differs between builds.
 */
#include "symbols/runtime/machinery/machinery_rules.h"

static const struct name_rule names[] = {
	{ ROLE_COLLECTOR, "PyGC_Collect _PyGC_Collect*", PART_COLLECTOR },
	{ ROLE_KEPT,
	  "_PyAST_* PyAST_* _PyParser_* PyParser_* _PyPegen_* _PyCompile_* _PySymtable_* "
	  "PySymtable_* _PyTokenizer_* Py_CompileString*",
	  PART_COMPILER },
	{ ROLE_ENTRY,
	  "PyRun_* _PyRun_* PyErr_Print* _PyErr_Print* PyErr_Display* _PyErr_Display* "
	  "PyTraceBack_Print _PyTraceBack_Print*",
	  NULL },
	{ ROLE_KEPT, "PyList_Sort", PART_SORT },
	{ ROLE_KEPT, "*traverse", PART_COLLECTOR },
	{ ROLE_KEPT,
	  "main _start Py_*Main Py_Initialize* Py_Finalize* Py_Exit Py_*Interpreter* "
	  "pymain_*  PyImport_* _PyImport_* PyMarshal_* PyInit_* "
	  "PyFile_* "
	  "*take_gil drop_gil PyEval_*Thread PyThread_*lock* "
	  "_PySemaphore_* _PyParkingLot_* _PyMutex_* PyMutex_* _Py_*Fatal* Py_FatalError",
	  NULL },
	{ ROLE_MACHINERY,
	  "_PyEval* PyEval_* _TAIL_CALL_* _Py_Specialize* _PyFrame* PyFrame_* _PyThreadState_* "
	  "PyThreadState_Get* PyObject_* _PyObject_* PyVectorcall_* _PyVectorcall_* _PyStack* "
	  "PyNumber_* _PyNumber_* PySequence_* _PySequence_* PyMapping_* PyIter_* PyIndex_* "
	  "PyBuffer_* PyCallable_* PyType_* _PyType_* _PySuper_* PyLong_* _PyLong_* _PyCompactLong* "
	  "PyBool_* PyFloat_* _PyFloat_* PyComplex_* _Py_c_* PyUnicode* _PyUnicode* PyBytes* "
	  "_PyBytes* PyByteArray_* PyList_* _PyList_* PyTuple_* _PyTuple_* PyDict* _PyDict* PySet_* "
	  "_PySet_* PyFrozenSet_* PySlice_* _PySlice_* _PyBuildSlice* PyFunction_* _PyFunction_* "
	  "PyMethod_* PyCFunction_* _PyCFunction_* PyCMethod_* _PyMethodDef_* PyDescr_* "
	  "PyWrapper_* PyMember_* PyCell_* PyGen_* _PyGen_* "
	  "PyCoro_* PyAsyncGen_* PyStructSequence_* _PyStructSequence_* _PyCoro_* PyCode_* _PyCode_* "
	  "PyWeakref_* _PyWeakref_* PyModule_Get* PyErr_* _PyErr_* PyException* PyTraceBack_Here "
	  "_PyTraceBack_FromFrame PyMem_* _PyMem_* PyArg_* _PyArg_* *BuildValue *BuildValue_SizeT "
	  "_PyTrash_* _Py_Dealloc* _Py_DecRef* _Py_IncRef* Py_DecRef Py_IncRef _Py_NewReference* "
	  "_Py_Merge* _Py_Check* _Py_Hash* _Py_dg_* PyOS_double_to_string PyOS_string_to_double "
	  "_Py_*Vectorcall* _Py_*StackRef* _Py_*Call* Py_*RecursiveCall _Py_HandlePending "
	  "_PyInterpreterState_Get* PyInterpreterState_Get _Py_dict_* _Py_type_* _Py_module_* "
	  "subtype_* structseq_* slot_* PyHash_* _Py_KeyedHash _Py_hashtable_*",
	  NULL },
	{},
};

/* For the functions of `builtins` and its types, by their names in Python. */
static const struct name_rule builtins[] = {
	{ ROLE_KEPT, "sort sorted", PART_SORT },
	{ ROLE_KEPT, "compile", PART_COMPILER },
	{ ROLE_ENTRY, "exec eval", NULL },
	{ ROLE_KEPT, "__import__ print input breakpoint", NULL },
	{ ROLE_MACHINERY, "*", NULL },
	{},
};

/* In words. */
enum {
	METHOD_NAME = 0, /* PyMethodDef */
	METHOD_FUNCTION = 1,
	METHOD_FLAGS = 2,
	METHOD_SIZE = 4,
	GETSET_GET = 1, /* PyGetSetDef */
	GETSET_SET = 2,
	GETSET_SIZE = 5,
	MODULE_STATE_SIZE = 2, /* PyModuleDef, from m_name */
	MODULE_METHODS = 3,
	SPEC_SLOTS = 3,	     /* PyType_Spec */
	TYPE_BASIC_SIZE = 1, /* PyTypeObject, from tp_name */
	TYPE_ITEM_SIZE = 2,
	TYPE_DEALLOC = 3,
	TYPE_FLAGS = 18,
	TYPE_METHODS = 26,
	TYPE_GETSETS = 28,
	IN_TYPE = 0, /* it, or the tables that it points to */
	IN_ASYNC = 7,
	IN_NUMBER = 9,
	IN_SEQUENCE = 10,
	IN_MAPPING = 11,
	IN_BUFFER = 17,
	SLOTDEF_OFFSET = 1, /* struct wrapperbase */
	SLOTDEF_FUNCTION = 2,
	SLOTDEF_WRAPPER = 3,
};

/* As in typeslots.h. */
enum {
	SLOT_ID_METHODS = 64,
	SLOT_ID_GETSETS = 73,
	SLOT_ID_MAX = 127
};

#define OBJECT_BYTES_MAX 65536
#define METHOD_FLAGS_MAX 0x3ff

static const struct type_slot {
	uint8_t table;
	uint8_t index;
	uint8_t id; /* in a PyType_Slot */
	const char *name;
} type_slots[] = {
	{ IN_TYPE, 3, 52, "tp_dealloc" },
	{ IN_TYPE, 8, 66, "__repr__" },
	{ IN_TYPE, 12, 59, "__hash__" },
	{ IN_TYPE, 13, 50, "__call__" },
	{ IN_TYPE, 14, 70, "__str__" },
	{ IN_TYPE, 15, 58, "__getattribute__" },
	{ IN_TYPE, 16, 69, "__setattr__" },
	{ IN_TYPE, 20, 71, "tp_traverse" },
	{ IN_TYPE, 21, 51, "tp_clear" },
	{ IN_TYPE, 22, 67, "tp_richcompare" },
	{ IN_TYPE, 24, 62, "__iter__" },
	{ IN_TYPE, 25, 63, "__next__" },
	{ IN_TYPE, 31, 54, "__get__" },
	{ IN_TYPE, 32, 55, "__set__" },
	{ IN_TYPE, 34, 60, "__init__" },
	{ IN_TYPE, 35, 47, "tp_alloc" },
	{ IN_TYPE, 36, 65, "__new__" },
	{ IN_TYPE, 37, 74, "tp_free" },
	{ IN_TYPE, 38, 61, "tp_is_gc" },
	{ IN_TYPE, 46, 80, "__del__" },
	{ IN_TYPE, 47, 82, "tp_vectorcall" },
	{ IN_ASYNC, 0, 77, "__await__" },
	{ IN_ASYNC, 1, 78, "__aiter__" },
	{ IN_ASYNC, 2, 79, "__anext__" },
	{ IN_ASYNC, 3, 81, "am_send" },
	{ IN_BUFFER, 0, 1, "__buffer__" },
	{ IN_BUFFER, 1, 2, "__release_buffer__" },
	{ IN_NUMBER, 0, 7, "__add__" },
	{ IN_NUMBER, 1, 36, "__sub__" },
	{ IN_NUMBER, 2, 29, "__mul__" },
	{ IN_NUMBER, 3, 34, "__mod__" },
	{ IN_NUMBER, 4, 10, "__divmod__" },
	{ IN_NUMBER, 5, 33, "__pow__" },
	{ IN_NUMBER, 6, 30, "__neg__" },
	{ IN_NUMBER, 7, 32, "__pos__" },
	{ IN_NUMBER, 8, 6, "__abs__" },
	{ IN_NUMBER, 9, 9, "__bool__" },
	{ IN_NUMBER, 10, 27, "__invert__" },
	{ IN_NUMBER, 11, 28, "__lshift__" },
	{ IN_NUMBER, 12, 35, "__rshift__" },
	{ IN_NUMBER, 13, 8, "__and__" },
	{ IN_NUMBER, 14, 38, "__xor__" },
	{ IN_NUMBER, 15, 31, "__or__" },
	{ IN_NUMBER, 16, 26, "__int__" },
	{ IN_NUMBER, 18, 11, "__float__" },
	{ IN_NUMBER, 19, 14, "__iadd__" },
	{ IN_NUMBER, 20, 23, "__isub__" },
	{ IN_NUMBER, 26, 15, "__iand__" },
	{ IN_NUMBER, 27, 25, "__ixor__" },
	{ IN_NUMBER, 28, 19, "__ior__" },
	{ IN_NUMBER, 29, 12, "__floordiv__" },
	{ IN_NUMBER, 30, 37, "__truediv__" },
	{ IN_NUMBER, 33, 13, "__index__" },
	{ IN_SEQUENCE, 0, 45, "__len__" },
	{ IN_SEQUENCE, 1, 40, "__add__" },
	{ IN_SEQUENCE, 2, 46, "__mul__" },
	{ IN_SEQUENCE, 3, 44, "__getitem__" },
	{ IN_SEQUENCE, 5, 39, "__setitem__" },
	{ IN_SEQUENCE, 7, 41, "__contains__" },
	{ IN_SEQUENCE, 8, 42, "__iadd__" },
	{ IN_SEQUENCE, 9, 43, "__imul__" },
	{ IN_MAPPING, 0, 4, "__len__" },
	{ IN_MAPPING, 1, 5, "__getitem__" },
	{ IN_MAPPING, 2, 3, "__setitem__" },
};

#define TYPE_SLOTS_END (type_slots + G_N_ELEMENTS(type_slots))

/* The type or module whose tables are being read. */
struct python_scope {
	struct function_sorter *sorter;
	const struct call_graph *graph;
	const char *name;
	char *module; /* NULL for `builtins` */
};

static uint64_t word(const struct python_scope *scope, uint64_t address, int index)
{
	return address ? loaded_binary_word(scope->graph->binary, address, index) : 0;
}

static const char *name_at(const struct python_scope *scope, uint64_t address, int index)
{
	return loaded_binary_name(scope->graph->binary, word(scope, address, index));
}

static bool is_function(const struct python_scope *scope, uint64_t address)
{
	return call_graph_function(scope->graph, address) != NO_FUNCTION;
}

/* One module has the functions of `_json` and `json.Scanner`, or of `_sre` and `re.Pattern`. */
static char *module_of(const char *name)
{
	if (name_patterns_match("_symtable _tokenize", name))
		return g_strdup(PART_COMPILER);
	name += name[0] == '_';
	name += name_patterns_match("sre", name);
	return g_strndup(name, strcspn(name, "."));
}

static void add_function(const struct python_scope *scope, const char *name, uint64_t address)
{
	struct table_entry entry = { address, ROLE_KEPT, scope->name, name, scope->module };

	if (name_patterns_match("tp_traverse tp_is_gc", name)) {
		entry.part = PART_COLLECTOR;
	} else if (!scope->module) {
		const struct name_rule *rule = name_rules_find(builtins, name);

		entry.role = rule->role;
		entry.part = rule->part;
	}
	function_sorter_add(scope->sorter, &entry);
}

static bool is_method(const struct python_scope *scope, uint64_t row)
{
	uint64_t flags = word(scope, row, METHOD_FLAGS);

	return flags && flags <= METHOD_FLAGS_MAX && name_at(scope, row, METHOD_NAME) &&
	       is_function(scope, word(scope, row, METHOD_FUNCTION));
}

static void add_methods(const struct python_scope *scope, uint64_t row)
{
	for (int i = 0; i < TABLE_ROWS_MAX && is_method(scope, row);
	     i++, row += METHOD_SIZE * POINTER_SIZE)
		add_function(scope, name_at(scope, row, METHOD_NAME),
			     word(scope, row, METHOD_FUNCTION));
}

static void add_getsets(const struct python_scope *scope, uint64_t row)
{
	const char *name;

	for (int i = 0; i < TABLE_ROWS_MAX && (name = name_at(scope, row, 0)); i++) {
		add_function(scope, name, word(scope, row, GETSET_GET));
		add_function(scope, name, word(scope, row, GETSET_SET));
		row += GETSET_SIZE * POINTER_SIZE;
	}
}

static bool is_module(const struct python_scope *scope, uint64_t at)
{
	return !word(scope, at, -1) && !word(scope, at, -2) && !word(scope, at, -3) &&
	       word(scope, at, MODULE_STATE_SIZE) + 1 <= OBJECT_BYTES_MAX &&
	       is_method(scope, word(scope, at, MODULE_METHODS));
}

static uint64_t slot_value(const struct python_scope *scope, uint64_t type,
			   const struct type_slot *slot)
{
	return word(scope, slot->table ? word(scope, type, slot->table) : type, slot->index);
}

static bool is_static_type(const struct python_scope *scope, uint64_t at)
{
	/* The words before tp_name are ob_type, which is NULL or `type`, and ob_size. */
	uint64_t metatype = word(scope, at, -2);

	if (word(scope, at, -1) || word(scope, at, TYPE_BASIC_SIZE) > OBJECT_BYTES_MAX ||
	    word(scope, at, TYPE_ITEM_SIZE) > OBJECT_BYTES_MAX ||
	    word(scope, at, TYPE_FLAGS) > UINT32_MAX)
		return false;
	for (const struct type_slot *slot = type_slots; slot < TYPE_SLOTS_END; slot++)
		if (!slot->table && word(scope, at, slot->index) &&
		    !is_function(scope, word(scope, at, slot->index)))
			return false;
	if (!metatype)
		return word(scope, at, TYPE_BASIC_SIZE) &&
		       (word(scope, at, TYPE_DEALLOC) ||
			is_method(scope, word(scope, at, TYPE_METHODS)));
	/* In a free-threaded build, the header is two words longer. */
	return !g_strcmp0(name_at(scope, metatype, 3) ?: name_at(scope, metatype, 5), "type");
}

static void add_static_type(const struct python_scope *scope, uint64_t type)
{
	for (const struct type_slot *slot = type_slots; slot < TYPE_SLOTS_END; slot++)
		add_function(scope, slot->name, slot_value(scope, type, slot));
	add_methods(scope, word(scope, type, TYPE_METHODS));
	add_getsets(scope, word(scope, type, TYPE_GETSETS));
}

static bool is_type_spec(const struct python_scope *scope, uint64_t at)
{
	uint64_t slots = word(scope, at, SPEC_SLOTS);
	int count = 0;

	for (uint64_t id; (id = word(scope, slots, 2 * count)); count++)
		if (id > SLOT_ID_MAX || count > SLOT_ID_MAX)
			return false;
	return count && strchr(scope->name, '.');
}

static void add_type_spec(const struct python_scope *scope, uint64_t spec)
{
	uint64_t id;

	for (uint64_t row = word(scope, spec, SPEC_SLOTS); (id = word(scope, row, 0));
	     row += 2 * POINTER_SIZE) {
		if (id == SLOT_ID_METHODS)
			add_methods(scope, word(scope, row, 1));
		if (id == SLOT_ID_GETSETS)
			add_getsets(scope, word(scope, row, 1));
		for (const struct type_slot *slot = type_slots; slot < TYPE_SLOTS_END; slot++)
			if (slot->id == id)
				add_function(scope, slot->name, word(scope, row, 1));
	}
}

/* A row of `slotdefs` has the functions that lead from a slot to a class's `__add__`, and back. */
static bool add_slot_definition(const struct python_scope *scope, uint64_t row)
{
	uint64_t offset = word(scope, row, SLOTDEF_OFFSET);

	if (!name_patterns_match("__*__", scope->name) || !offset || offset > OBJECT_BYTES_MAX ||
	    !is_function(scope, word(scope, row, SLOTDEF_FUNCTION)))
		return false;
	for (int i = SLOTDEF_FUNCTION; i <= SLOTDEF_WRAPPER; i++)
		function_sorter_add(scope->sorter, &(struct table_entry){ word(scope, row, i),
									  .role = ROLE_MACHINERY });
	return true;
}

static void read_table(struct function_sorter *sorter, const struct call_graph *graph, uint64_t at)
{
	struct python_scope scope = { .sorter = sorter, .graph = graph };

	scope.name = name_at(&scope, at, 0);
	if (!scope.name || add_slot_definition(&scope, at))
		return;
	if (!strcmp(scope.name, "__new__") && is_method(&scope, at)) {
		/* All types share this row. */
		function_sorter_add(sorter,
				    &(struct table_entry){ word(&scope, at, METHOD_FUNCTION),
							   ROLE_MACHINERY, .name = scope.name });
	} else if (is_module(&scope, at)) {
		scope.module = strcmp(scope.name, "builtins") ? module_of(scope.name) : NULL;
		add_methods(&scope, word(&scope, at, MODULE_METHODS));
	} else if (is_static_type(&scope, at)) {
		scope.module = strchr(scope.name, '.') ? module_of(scope.name) : NULL;
		add_static_type(&scope, at);
	} else if (is_type_spec(&scope, at)) {
		scope.module = module_of(scope.name);
		add_type_spec(&scope, at);
	}
	g_free(scope.module);
}

const struct machinery_rules python_machinery = {
	.language = "python",
	.loops = "_PyEval_EvalFrameDefault",
	.names = names,
	.default_role = ROLE_KEPT,
	.opcode_count_min = 256, /* where the loop is made of tail calls */
	.read_table = read_table,
};
