#include "display/screen/mouse.h"

#include "display/screen/key_bindings.h"
#include "display/screen/time_bar.h"
#include "display/screen/time_window.h"

#define WHEEL_LINES 3

struct button {
	int x, y, width;
	int key;
};

struct mouse {
	GArray *buttons;
	int timeline_y;
	int timeline_width; /* 0 if there is none */
	bool dragging;
	struct time_bar_range anchor; /* where the drag began */
	bool selected;		      /* by the last click */
};

struct mouse *mouse_new(void)
{
	struct mouse *mouse = g_new0(struct mouse, 1);

	mouse->buttons = g_array_new(false, false, sizeof(struct button));
	return mouse;
}

void mouse_free(struct mouse *mouse)
{
	g_array_unref(mouse->buttons);
	g_free(mouse);
}

void mouse_forget(struct mouse *mouse)
{
	g_array_set_size(mouse->buttons, 0);
	mouse->timeline_width = 0;
}

void mouse_add_button(struct mouse *mouse, int x, int y, int width, int key)
{
	struct button button = { x, y, width, key };

	g_array_append_val(mouse->buttons, button);
}

void mouse_set_timeline(struct mouse *mouse, int y, int width)
{
	mouse->timeline_y = y;
	mouse->timeline_width = width;
}

static int key_under(const struct mouse *mouse, struct input input)
{
	for (size_t i = 0; i < mouse->buttons->len; i++) {
		const struct button *button = &g_array_index(mouse->buttons, struct button, i);

		if (input.y == button->y && input.x >= button->x &&
		    input.x < button->x + button->width)
			return button->key;
	}
	return 0;
}

static bool is_on_timeline(const struct mouse *mouse, struct input input)
{
	return input.y == mouse->timeline_y && input.x < mouse->timeline_width;
}

static void click(struct ui_state *ui, struct input input)
{
	const struct view_ops *view = ui_front(ui);
	struct mouse *mouse = ui->mouse;
	int key = key_under(mouse, input);

	mouse->selected = false;
	mouse->dragging = is_on_timeline(mouse, input);
	if (key) {
		ui->typing = false;
		keys_press(ui, key);
	} else if (mouse->dragging) {
		mouse->anchor = time_bar_find(ui, input.x, mouse->timeline_width);
		window_freeze_at(ui, mouse->anchor.busiest);
	} else if (view->point) {
		mouse->selected = view->point(ui, input.x, input.y);
	}
}

static void drag(struct ui_state *ui, struct input input)
{
	const struct mouse *mouse = ui->mouse;
	struct time_bar_range here;

	if (!mouse->dragging || !mouse->timeline_width)
		return;
	here = time_bar_find(ui, input.x, mouse->timeline_width);
	window_set_range(ui, MIN(here.from, mouse->anchor.from), MAX(here.to, mouse->anchor.to));
}

static void turn_wheel(struct ui_state *ui, struct input input)
{
	bool up = input.key == INPUT_WHEEL_UP;

	if (is_on_timeline(ui->mouse, input)) {
		window_move(ui, up ? -1 : 1);
		return;
	}
	for (int i = 0; i < WHEEL_LINES; i++)
		ui_front(ui)->move(ui, up ? MOTION_UP : MOTION_DOWN);
}

void mouse_act(struct ui_state *ui, struct input input)
{
	if (input.key == INPUT_CLICK)
		click(ui, input);
	else if (input.key == INPUT_DRAG)
		drag(ui, input);
	else if (input.key != INPUT_DOUBLE_CLICK)
		turn_wheel(ui, input);
	else if (ui->mouse->selected && ui_front(ui)->open)
		ui_front(ui)->open(ui);
}
