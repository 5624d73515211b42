# Builds and installs the C libraries: libdyngrad_c, which runs exported models, and libdynet_c, with DyNet's C API.
#
#   make install PREFIX=/some/where
#
# LIBRARIES=dyngrad_c or LIBRARIES=dynet_c chooses one.
# LIBDIR and INCLUDEDIR replace PREFIX/lib and PREFIX/include. DESTDIR stages the files for a package.
# BUILT names a folder that already holds the shared and static libraries, and then cargo is not run.

LIBRARIES ?= dyngrad_c dynet_c
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

# Each library's headers, and the folder of INCLUDEDIR that they go to.
dyngrad_c_HEADERS := include/dyngrad.h
dyngrad_c_FOLDER :=
dyngrad_c_DESCRIPTION := Runs models that dyngrad has exported
dynet_c_HEADERS := include/dynet_c/*.h
dynet_c_FOLDER := dynet_c
dynet_c_DESCRIPTION := DyNet's C API on dyngrad

$(foreach name,$(LIBRARIES),$(if $($(name)_HEADERS),,$(error LIBRARIES has $(name); expected dyngrad_c or dynet_c)))

VERSION := $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' Cargo.toml)
FROM := $(or $(BUILT),$(CARGO_TARGET_DIR)/release)

# SYSTEM_LIBS is what Rust's standard library needs of a program that links the static library.
ifeq ($(shell uname -s),Darwin)
SUFFIX := dylib
SYSTEM_LIBS := -liconv -lm
else
SUFFIX := so
SYSTEM_LIBS := -lutil -lrt -lpthread -lm -ldl
endif

# For the library $*, installs the template whose name ends with $(1) in the folder $(2) of LIBDIR.
fill = sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
	-e 's|^\(.*dir=\)$(PREFIX)/|\1$${prefix}/|' -e 's|@NAME@|$*|g' -e "s|@DESCRIPTION@|$($*_DESCRIPTION)|" \
	-e 's|@VERSION@|$(VERSION)|' -e 's|@SHARED@|lib$*.$(SUFFIX)|' -e 's|@SYSTEM_LIBS@|$(SYSTEM_LIBS)|' \
	tools/install/NAME$(1).in > "$(DESTDIR)$(LIBDIR)/$(2)/$*$(1)" && chmod 644 "$(DESTDIR)$(LIBDIR)/$(2)/$*$(1)"

INSTALLS := $(LIBRARIES:%=install-%)

.PHONY: all install $(INSTALLS)

all:
ifndef BUILT
	$(CARGO) build --release --locked $(addprefix -p ,$(subst _,-,$(LIBRARIES))) --target-dir "$(CARGO_TARGET_DIR)"
endif

install: $(INSTALLS)

$(INSTALLS): install-%: all
	install -d "$(DESTDIR)$(INCLUDEDIR)/$($*_FOLDER)" "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(LIBDIR)/cmake/$*"
	install -m 644 $($*_HEADERS) "$(DESTDIR)$(INCLUDEDIR)/$($*_FOLDER)"
	install -m 755 "$(FROM)/lib$*.$(SUFFIX)" "$(DESTDIR)$(LIBDIR)"
	install -m 644 "$(FROM)/lib$*.a" "$(DESTDIR)$(LIBDIR)"
	@$(call fill,.pc,pkgconfig)
	@$(call fill,-config.cmake,cmake/$*)
	@$(call fill,-config-version.cmake,cmake/$*)
