#!/bin/sh
# Usage: deb.sh ROOT DIRECTORY
# Packs what `make install PREFIX=/usr` put under ROOT as a Debian package in DIRECTORY.
set -eu
umask 022

root=$(realpath "$1")
bundle=$root/usr/bin/bundle
version=$("$bundle" --version | cut -d ' ' -f 2)

strip "$bundle"
gzip -9n "$root/usr/share/man/man1/bundle.1"
mv "$root/usr/share/doc/bundle/LICENSE" "$root/usr/share/doc/bundle/copyright"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"

# dpkg-shlibdeps works only beside a debian/control, even an empty one.
mkdir "$root/debian" "$root/DEBIAN"
touch "$root/debian/control"
libraries=$(cd "$root" && dpkg-shlibdeps -O "$bundle")
rm -r "$root/debian"

# Ruby's Bundler also calls its program /usr/bin/bundle.
cat >"$root/DEBIAN/control" <<CONTROL
Package: bundle
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, ca-certificates
Conflicts: ruby-bundler
Section: devel
Priority: optional
Description: container image builder for GPU clusters without a network
 Resolves gcc, CUDA, NCCL, libstdc++ and Python, compiles GPU kernels with them,
 and packs one file whose entrypoint proves on arrival that the stack works.
CONTROL

chmod -R u=rwX,go=rX "$root"
dpkg-deb --root-owner-group --build "$root" "$2"
