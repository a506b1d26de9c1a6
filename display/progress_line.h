/*
 * Without the screen, the progress of long work is one line on standard error, if that is a
 * terminal and ktop is in its foreground. A thread of its own draws it, and erases it again.
 */
#pragma once

/* Display thread. Without a thread to be had, there is just no line. */
void progress_line_open(void);
void progress_line_close(void);

/* Erases the line and keeps it away, while something else writes there. They nest. Any thread. */
void progress_line_pause(void);
void progress_line_resume(void);
