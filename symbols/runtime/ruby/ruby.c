/* Ruby (MRI) 3.1 to 4.0. Functions are named as the backtraces of Ruby 3.4 name them. */
#include <string.h>

#include "symbols/core/arch.h"
#include "symbols/runtime/interpreters.h"
#include "symbols/runtime/ruby/lines.h"
#include "symbols/runtime/ruby/objects.h"
#include "symbols/runtime/tls_block.h"

/* The walker searches the one, and attach() the other. */
#define TLS_WORDS_MAX 1024
#define DATA_SIZE_MAX (1 << 20)

/* From 3.4 on, in place of the name of the method that called eval(). */
#define EVAL_LABEL "<compiled>"

static const struct ruby_layout layouts[] = {
#include "symbols/runtime/ruby/layouts.inc"
};

struct ruby_binary {
	struct interpreter_binary base;
	const struct ruby_layout *layout;
	struct tls_block tls;
	uint64_t data, data_size;
	uint64_t object_class; /* rb_cObject */
	uint64_t vm;	       /* ruby_current_vm_ptr, up to 3.2 */
};

static const struct ruby_layout *find_layout(const struct elf_file *file)
{
	uint32_t version[2];

	if (!elf_file_copy_at(file, elf_file_export(file, "ruby_api_version"), version,
			      sizeof(version)))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
		if (layouts[i].major == version[0] && layouts[i].minor == version[1])
			return &layouts[i];
	return NULL;
}

static struct interpreter_binary *ruby_detect(const struct elf_file *file)
{
	if (!elf_file_export(file, "ruby_vm_destruct"))
		return NULL;

	struct ruby_binary *binary = g_new0(struct ruby_binary, 1);
	GElf_Shdr data;

	binary->layout = find_layout(file);
	binary->object_class = elf_file_export(file, "rb_cObject");
	binary->vm = elf_file_export(file, "ruby_current_vm_ptr");
	if (!binary->layout || file->header.e_machine != ARCH_ELF_MACHINE ||
	    file->header.e_ident[EI_CLASS] != ELFCLASS64 || !elf_file_find(file, ".data", &data) ||
	    !tls_block_find(file, &binary->tls))
		return &binary->base;
	binary->data = data.sh_addr;
	binary->data_size = MIN(data.sh_size, DATA_SIZE_MAX);
	binary->base.supported = true;
	return &binary->base;
}

/* The reader shares code with the walker, so that both compute the same identities. */
static struct walk *reader_new(const struct interpreter_process *process)
{
	struct walk *walk = g_new(struct walk, 1);

	walk->memory = process->memory;
	walk->process = process->entry;
	walk->thread = (struct walk_thread){};
	walk_reset(walk);
	return walk;
}

/* Shows that classes, strings, arrays and IDs are as the layout says. */
static bool names_object_class(struct walk *walk, uint64_t variable)
{
	uint64_t object_class = walk_u64(walk, variable);
	g_autofree char *prefix = ruby_owner_prefix(walk, object_class);

	/* A program that embeds libruby may have taken the variable, by a copy relocation. */
	return !object_class || !g_strcmp0(prefix, "Object#");
}

static bool ruby_attach(struct interpreter_process *process)
{
	const struct ruby_binary *binary = (const void *)process->binary;
	g_autofree struct walk *walk = reader_new(process);
	struct ruby_layout *layout = WALK_CAST(walk->process.layout, struct ruby_layout);

	*layout = *binary->layout;
	layout->tls_words = MIN(binary->tls.size / 8, TLS_WORDS_MAX);
	if (!tls_block_locate(&binary->tls, process->memory, process->bias, &layout->tls) ||
	    !ruby_find_symbols(walk, process->bias + binary->data, binary->data_size) ||
	    (layout->shape_size &&
	     !ruby_find_shapes(walk, walk_u64(walk, process->bias + binary->vm))) ||
	    !names_object_class(walk, process->bias + binary->object_class))
		return false;
	memcpy(process->entry.layout, layout, sizeof(*layout));
	return true;
}

/* Whether the frame's objects are still those of the sample. Leaves its entry in `method`. */
static bool is_unchanged(struct walk *walk, const struct walker_frame *frame,
			 struct ruby_method_entry *method)
{
	walk_reset(walk);
	walk->frame = *frame;
	if (frame->detail && !ruby_read_method(walk, frame->detail, method))
		return false;
	if (frame->code && (walk_u64(walk, frame->code) & RUBY_IMEMO_MASK) != RUBY_IMEMO_ISEQ)
		return false;
	return ruby_identify(walk, method) == frame->identity;
}

/* Gives the iseq's label as the name. */
static bool read_iseq(struct walk *walk, uint64_t iseq, struct script_code *code)
{
	const struct ruby_layout *layout = WALK_LAYOUT(walk, struct ruby_layout);

	if (!walk_load(walk, walk_u64(walk, iseq + layout->iseq_body), layout->body_info_index + 8))
		return false;

	int32_t first_line = walk_field_u32(walk, layout->body_first_line);

	/* In 3.1 it is a Fixnum. */
	if (layout->major == 3 && layout->minor == 1)
		first_line >>= 1;
	code->first_line = MAX(first_line, 0);
	code->lines = ruby_lines_read(walk);
	code->file =
		ruby_span_text(walk, ruby_path_span(walk, walk_field_u64(walk, layout->body_path)));
	code->name = ruby_span_text(walk,
				    ruby_name_span(walk, walk_field_u64(walk, layout->body_label)));
	return code->name;
}

/* Makes "Cart#total" of a method, and "block in Cart#total" of "block in total". */
static bool qualify(struct walk *walk, const struct walker_frame *frame,
		    const struct ruby_method_entry *method, struct script_code *code)
{
	g_autofree char *name = ruby_id_name(walk, frame->number);
	size_t kept = 0;

	if (!name)
		return false;
	if (!(frame->flags & RUBY_FRAME_METHOD)) {
		if (!code->name)
			return false;

		const char *end = g_str_has_suffix(code->name, EVAL_LABEL) ? EVAL_LABEL : name;

		/* A block in the body of define_method() is labelled after the code around that. */
		if (!g_str_has_suffix(code->name, end))
			return true;
		kept = strlen(code->name) - strlen(end);
		if (kept && code->name[kept - 1] != ' ')
			return true;
	}

	g_autofree char *owner = ruby_owner_prefix(walk, method->owner);
	g_autofree char *label = code->name;

	code->name = g_strdup_printf("%.*s%s%s", (int)kept, label ?: "", owner ?: "", name);
	return true;
}

static bool ruby_read_code(struct interpreter_process *process, const struct walker_frame *frame,
			   struct script_code *code)
{
	g_autofree struct walk *walk = reader_new(process);
	struct ruby_method_entry method = {};

	if (is_unchanged(walk, frame, &method) &&
	    (!frame->code || read_iseq(walk, frame->code, code)) &&
	    (!frame->detail || qualify(walk, frame, &method, code)) && code->name &&
	    is_unchanged(walk, frame, &method))
		return true;
	if (!(frame->flags & RUBY_FRAME_METHOD) || process_memory_is_throttled(process->memory))
		return false;

	/* The method has been freed or moved, but the names of IDs stay. */
	g_free(code->name);
	g_free(code->file);
	g_clear_pointer(&code->lines, g_bytes_unref);
	*code = (struct script_code){ .name = ruby_id_name(walk, frame->number) };
	return code->name;
}

static uint32_t ruby_line(const struct script_code *code, const struct walker_frame *frame)
{
	return code->lines ? ruby_lines_find(code->lines, frame->position) : 0;
}

const struct interpreter_ops ruby_interpreter = {
	.name = "ruby",
	.language = WALKER_RUBY,
	.file_prefixes = (const char *const[]){ "libruby", "ruby", NULL },
	.generated_code = NATIVE_MACHINERY,
	.detect = ruby_detect,
	.attach = ruby_attach,
	.read_code = ruby_read_code,
	.line = ruby_line,
};
