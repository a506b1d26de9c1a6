# The end-to-end tests on builds with sanitizers. Any report fails the test that it came in.
# A run that ends while a worker thread is busy has no leak check. If a terminal hangs up just as
# LeakSanitizer stops the process for its check, that process spins until it is killed.

WITH_ASAN := BUILD=build/sanitize WERROR=-Werror CFLAGS='-O1 -g1' \
	SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
WITH_TSAN := BUILD=build/threads WERROR=-Werror CFLAGS='-O1 -g1' SANITIZE=-fsanitize=thread

.PHONY: test-sanitize test-asan test-tsan

test-sanitize: test-asan test-tsan

test-asan: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) build/sanitize/ktop-logging $(WITH_ASAN)
	KTOP=build/sanitize/ktop-logging $(PYTHON) -m pytest tests/e2e $(TESTS)

test-tsan: | $(AFTER_DEPS)
	$(MAKE) $(JOBS) build/threads/ktop-ordered $(WITH_TSAN)
	KTOP=build/threads/ktop-ordered $(PYTHON) -m pytest tests/e2e $(TESTS)

# As a shared library beside ASan's, GCC's UBSan ignores log_path.
$(BUILD)/ktop-logging: $(BUILD)/main.o $(BUILD)/tests/sanitize/skip_leak_check.o $(BUILD)/libktop.a
	$(link) -static-libasan -static-libubsan -Wl,--wrap=worker_pool_destroy

GLIB_ANNOTATIONS := tests/sanitize/glib_tsan_annotations

$(BUILD)/ktop-ordered: $(BUILD)/main.o $(BUILD)/$(GLIB_ANNOTATIONS).o $(BUILD)/libktop.a
	$(link) $$(sed -n 's/^WRAPS(\(.*\));/-Wl,--wrap=\1/p' $(GLIB_ANNOTATIONS).c)
