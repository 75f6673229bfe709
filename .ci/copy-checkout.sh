# shellcheck shell=bash

# copy_checkout FOLDER ADDON: copies the checkout with another platform's addon, so that this one keeps its own.
copy_checkout() {
  rm -rf "$1"
  mkdir -p "$1"
  { git ls-files --cached --others --exclude-standard -z && printf '%s\0' npm/dist npm/ui/dist; } |
    tar --create --null --ignore-failed-read --files-from - | tar --extract --directory "$1"
  ln -s "$PWD/node_modules" "$1/node_modules"
  cp "$2" "$1/npm/lib/engine.node"
}
