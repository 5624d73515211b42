# Builds and installs libdynet_c, the library with DyNet's C API.
#
#   make install PREFIX=/some/where
#
# LIBDIR and INCLUDEDIR replace PREFIX/lib and PREFIX/include. DESTDIR stages the files for a package.
# BUILT names a folder that already holds the two libraries, and then cargo is not run.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

VERSION := $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' Cargo.toml)
FROM := $(or $(BUILT),$(CARGO_TARGET_DIR)/release)

# SYSTEM_LIBS is what Rust's standard library needs of a program that links the static library.
ifeq ($(shell uname -s),Darwin)
SHARED := libdynet_c.dylib
SYSTEM_LIBS := -liconv -lm
else
SHARED := libdynet_c.so
SYSTEM_LIBS := -lutil -lrt -lpthread -lm -ldl
endif

# Installs the template $(1) in the folder $(2) of LIBDIR.
fill = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
	-e 's|^\(.*dir=\)$(PREFIX)/|\1$${prefix}/|' \
	-e 's|@VERSION@|$(VERSION)|' -e 's|@SHARED@|$(SHARED)|' -e 's|@SYSTEM_LIBS@|$(SYSTEM_LIBS)|' \
	compat/dynet-c/package/$(1).in > "$(DESTDIR)$(LIBDIR)/$(2)/$(1)" && chmod 644 "$(DESTDIR)$(LIBDIR)/$(2)/$(1)"

.PHONY: all install

all:
ifndef BUILT
	$(CARGO) build --release --locked -p dynet-c --target-dir "$(CARGO_TARGET_DIR)"
endif

install: all
	install -d "$(DESTDIR)$(INCLUDEDIR)/dynet_c" "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(LIBDIR)/cmake/dynet_c"
	install -m 644 include/dynet_c/*.h "$(DESTDIR)$(INCLUDEDIR)/dynet_c"
	install -m 755 "$(FROM)/$(SHARED)" "$(DESTDIR)$(LIBDIR)"
	install -m 644 "$(FROM)/libdynet_c.a" "$(DESTDIR)$(LIBDIR)"
	@$(call fill,dynet_c.pc,pkgconfig)
	@$(call fill,dynet_c-config.cmake,cmake/dynet_c)
	@$(call fill,dynet_c-config-version.cmake,cmake/dynet_c)
