/*
 * An inquiry stands in for kernel addresses whose tenant the collector cannot vouch for. It is a
 * module that a census names afterwards, by the tenants that were there from its first sample to
 * its last. The collector makes and sends it, a loader answers, and the display reads the answer.
 */
#pragma once

#include "live/track/load_requests.h"
#include "symbols/kernel/kmod_scan.h"

struct pending_lookup {
	struct job job;
	struct module *module; /* owns the inquiry */
	struct kmod_scan *kmod_scan;
	const struct load_context *context;
	uint64_t from; /* its samples were taken between this and the question */
	struct kmod_scan_request question;
	struct kmod_scan_result *_Atomic answer;
};

struct pending_lookup *pending_lookup_new(struct kmod_scan *kmod_scan, uint64_t from);
void pending_lookup_unref(void *lookup);

/* Takes over the question's list. */
void pending_lookup_send(struct pending_lookup *lookup, struct load_requests *requests,
			 const struct kmod_scan_request *question);
