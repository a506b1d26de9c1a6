/*
 * An inquiry stands in for kernel addresses whose tenant the collector cannot vouch for. It is a
 * module that a census names afterwards, by the tenants that were there from its first sample to
 * its last. The collector makes and sends it, a loader answers, and the display reads the answer.
 */
#pragma once

#include "live/track/requests.h"
#include "symbols/kernel/kmod_scan.h"

struct kernel_inquiry {
	struct job job;
	struct module *module; /* owns the inquiry */
	struct kmod_scan *kmod_scan;
	const struct load_context *context;
	uint64_t from; /* its samples were taken between this and the question */
	struct kmod_scan_request question;
	struct kmod_scan_result *_Atomic answer;
};

struct kernel_inquiry *kernel_inquiry_new(struct kmod_scan *kmod_scan, uint64_t from);
void kernel_inquiry_unref(void *inquiry);

/* Takes over the question's list. */
void kernel_inquiry_send(struct kernel_inquiry *inquiry, struct requests *requests,
			 const struct kmod_scan_request *question);
