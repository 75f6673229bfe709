# Every hook, embedded command and server of the safety model. It tells the test what it was given, and then waits at a
# gate until the test says what to answer. The package puts `box`, `version`, `granted` and `private` above this text.

name=$2
count=0

can_read() { { read -r _ < "$1"; } 2> /dev/null && echo yes || echo no; }

# Takes the input and the secret, and sets `code`, `out` and `err`.
ask() {
  letter=$box/$$-$count
  mkfifo "$letter.gate" || exit 1
  # The gate is open before the bell rings, so a gate with no reader tells the test that this process was killed.
  exec 3<> "$letter.gate"
  {
    printf '%s\n' "$name" "$version" "$2" "$1"
    can_read "$granted"
    can_read "$private"
  } > "$letter"
  echo "$$-$count" >> "$box/bell"
  { read -r code; read -r out; read -r err; } <&3
  [ -z "$err" ] || printf '%s\n' "$err" >&2
  [ -z "$out" ] || printf '%s\n' "$out"
}

case $1 in
  hook) read -r input; ask "$input" "$CLAUDE_PLUGIN_OPTION_TOKEN"; exit "$code" ;;
  embedded) ask "$3" ""; exit "$code" ;;
esac

# A server answers in the background, so that a call that waits at its gate does not hold up the others.
while read -r line; do
  count=$((count + 1))
  case $line in *'"id":'*) ask "$line" "$API_TOKEN" & ;; esac
done
