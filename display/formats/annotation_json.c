#include <inttypes.h>
#include <json.h>

#include "display/formats/format.h"
#include "display/text/annotate_listing.h"

struct json_annotation {
	const struct annotation *annotation;
	struct listing_options looks;
};

static void add_text(struct json_object *object, const char *key, const char *text)
{
	if (text)
		json_add(object, key, json_object_new_string(text));
}

static void add_count(struct json_object *object, const char *key, uint64_t count)
{
	json_add(object, key, json_object_new_uint64(count));
}

/* Written as text, since kernel addresses are too large for a double. */
static void add_address(struct json_object *object, uint64_t address)
{
	char text[FIGURE_SIZE];

	g_snprintf(text, sizeof(text), "0x%" PRIx64, address);
	add_text(object, "address", text);
}

static struct json_object *add_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_add(object, key, array);
	return array;
}

static struct json_object *new_with_counts(const struct json_annotation *json,
					   const struct sample_counts *counts)
{
	struct json_object *object = json_object_new_object();

	add_count(object, "samples", counts->samples);
	add_count(object, "period", counts->self);
	if (json->looks.totals)
		add_count(object, "total", counts->total);
	return object;
}

static struct json_object *new_step(const struct json_annotation *json,
				    const struct code_part *part, const struct annotated_insn *insn,
				    const struct source_line *line)
{
	struct json_object *object = new_with_counts(json, &insn->counts);
	g_autoptr(GString) text = g_string_new(NULL);

	add_address(object, insn->instruction.address);
	add_count(object, "offset", insn->instruction.address - part->range.address);
	listing_print_bytes(text, part, insn);
	add_text(object, "bytes", text->str);
	listing_print_step(g_string_truncate(text, 0), part, insn, &json->looks);
	add_text(object, "text", text->str);
	if (line && line->path) {
		add_text(object, "file", line->path);
		add_count(object, "line", line->number);
		add_text(object, "inlined", line->inlined);
		add_text(object, "source", line->text);
	}
	return object;
}

static void add_script_lines(struct json_object *object, const struct json_annotation *json,
			     const struct code_part *part)
{
	struct json_object *array = add_array(object, "lines");

	add_text(object, "file", part->range.script->file);
	for (const struct annotated_insn *insn = part->insns; insn < part->insns + part->count;
	     insn++) {
		struct json_object *line = new_with_counts(json, &insn->counts);

		add_count(line, "line", insn->instruction.address);
		add_text(line, "source", insn->text);
		json_object_array_add(array, line);
	}
}

static struct json_object *new_part(const struct json_annotation *json,
				    const struct code_part *part)
{
	struct json_object *object = new_with_counts(json, &part->counts), *array;
	g_autofree char *function = g_strconcat(part->function, part->cold ? ".cold" : "", NULL);
	size_t begun = 0; /* source lines so far */

	add_text(object, "function", function);
	add_text(object, "dso", part->dso);
	add_address(object, part->range.address);
	add_count(object, "size", part->range.size);
	add_text(object, "origin", part->origin);
	array = add_array(object, "notes");
	for (size_t i = 0; i < part->notes->len; i++)
		json_object_array_add(array, json_object_new_string(part->notes->pdata[i]));
	array = add_array(object, "instructions");
	if (part->range.script)
		add_script_lines(object, json, part);
	for (size_t i = 0; i < part->count && !part->range.script; i++) {
		begun += begun < part->line_count && part->lines[begun].instruction == i;
		json_object_array_add(array, new_step(json, part, &part->insns[i],
						      begun ? &part->lines[begun - 1] : NULL));
	}
	return object;
}

static struct json_object *new_annotation(const struct json_annotation *json)
{
	const struct annotation *annotation = json->annotation;
	struct json_object *object = new_with_counts(json, &annotation->counts), *parts;
	g_autoptr(GString) note = g_string_new(NULL);

	add_text(object, "symbol", annotation->symbol);
	add_text(object, "note", listing_print_caveat(note, annotation) ? note->str : NULL);
	json_add(object, "loading",
		 json_object_new_boolean(annotation_progress(annotation) != ANNOTATION_READY));
	parts = add_array(object, "parts");
	for (size_t i = 0; i < annotation->parts->len; i++) {
		const struct code_part *part = annotation->parts->pdata[i];

		if (part->counts.total)
			json_object_array_add(parts, new_part(json, part));
	}
	return object;
}

void annotation_print_json(GString *out, const struct event_info *info,
			   const struct annotation *annotation)
{
	const struct json_annotation json = { annotation, listing_options_of(&info->run->options) };
	struct json_object *object = json_new_report(
		&(struct report){ &info->run->options, info, .totals = &annotation->totals });

	add_array(object, "rows");
	json_add(object, "annotation", new_annotation(&json));
	json_print_line(out, object);
}
