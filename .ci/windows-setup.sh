# Puts Wine, Windows Python, a Windows git.exe and PowerShell 7 for Linux in $WINDOWS_CACHE. Sourced by windows.sh.
# Finished steps are skipped. It needs x86-64 Debian, root for apt, and micromamba.

need() {
  if dpkg -s "$@" >/dev/null 2>&1; then return; fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

conda() {
  rm -rf -- "$1"
  CONDA_OVERRIDE_WIN=10 micromamba create -y -r "$WINDOWS_CACHE/work/conda" --always-copy --override-channels -c conda-forge -p "$@"
}

make_wine() {
  mkdir -p "$WINEPREFIX"
  wine wineboot --init
  wine winecfg -v win10
}

make_python() {
  conda "$drive/Python" --platform win-64 "python=$python_version" pip
  # Linux micromamba puts pure-Python packages in lib/, which Windows cannot tell from Lib/.
  cp -a "$drive/Python/lib/python$python_version/site-packages/." "$drive/Python/Lib/site-packages/"
  rm -rf -- "${drive:?}/Python/lib" "${drive:?}/Python/bin"
  find "$drive/Python" -name '*.pdb' -delete
  # Both of these call functions that Wine 8 lacks, and Python has a fallback for each.
  rm "$drive/Python/DLLs/_wmi.pyd"
  sed -i 's/hasattr(_winapi, "CopyFile2")/False/' "$drive/Python/Lib/shutil.py"
}

# Wheels written in Rust, such as pydantic's, want one function from a DLL that Wine 8 lacks.
make_random() {
  need gcc-mingw-w64-x86-64-win32
  echo 'char SystemFunction036(void *, unsigned);
    __declspec(dllexport) int ProcessPrng(void *data, unsigned long long size) { return !!SystemFunction036(data, size); }' |
    x86_64-w64-mingw32-gcc -shared -x c - -o "$drive/windows/system32/bcryptprimitives.dll" -ladvapi32
}

make_pwsh() { conda "$WINDOWS_CACHE/pwsh" powershell; }

# Debian's git source holds git's own Windows port, so a cross-compiler gives a native git.exe.
make_git() {
  need gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev make xz-utils
  mkdir -p "$WINDOWS_CACHE/work/git/lists/partial"
  cd "$WINDOWS_CACHE/work/git"
  if [ ! -f Makefile ]; then
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >sources.list
    local apt=(apt-get -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
      -o "Dir::State::Lists=$PWD/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
    "${apt[@]}" update
    "${apt[@]}" source --download-only git
    tar -xf git_*.orig.tar.xz --strip-components=1
  fi
  # Linux minds the letter case of a header's name.
  sed -i -E 's/<(Psapi|tlHelp32|NTSecAPI)\.h>/\L&/' wrapper.c compat/win32/trace2_win32_process_info.c
  sed -i 's/^#ifdef DETECT_MSYS_TTY/#if 0/' compat/winansi.c # It crashes on a Linux pipe, which has no name.
  # There is no sh here, so a local clone or push has to start its other end directly.
  sed -i 's/transport_check_allowed("file");$/& conn->use_shell = 0; strvec_push(\&conn->args, prog); strbuf_reset(\&cmd); strbuf_addstr(\&cmd, path);/' connect.c
  # Parsing the Windows headers once, not for every file, saves most of the time.
  echo '#include "git-compat-util.h"' >once.h
  printf '%s\n' 'once.h.gch: ; $(CC) -x c-header -o $@ $(ALL_CFLAGS) once.h' \
    'FAST = $(filter-out compat/% sha% block-%,$(LIB_OBJS) $(BUILTIN_OBJS) $(XDIFF_OBJS) $(REFTABLE_OBJS))' \
    '$(FAST): EXTRA_CPPFLAGS += -include once.h' '$(FAST): | once.h.gch' >once.mk
  local tool=x86_64-w64-mingw32
  make -f Makefile -f once.mk -j"$(nproc)" git.exe uname_S=MINGW uname_R=3 MSYSTEM=MINGW64 prefix=/mingw64 \
    CC=$tool-gcc AR=$tool-ar RC="$tool-windres -O coff" CFLAGS='-O0 -w' LDFLAGS='-static -s' \
    NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 NO_OPENSSL=1 NO_PERL=1 NO_TCLTK=1 USE_LIBPCRE= USE_GETTEXT_SCHEME=
  mkdir -p "$drive/Git/bin" "$drive/Git/share/git-core/templates/"{hooks,info}
  for name in git git-upload-pack git-receive-pack; do cp --remove-destination git.exe "$drive/Git/bin/$name.exe"; done
}

need wine wine64
mkdir -p "$WINDOWS_CACHE"
for part in wine python random git pwsh; do
  if [ -e "$WINDOWS_CACHE/$part.done" ]; then continue; fi
  echo "Setting up $part..." >&2
  set +e # Within a condition, a failing step would not stop the rest.
  (set -e; "make_$part") </dev/null >"$WINDOWS_CACHE/$part.log" 2>&1
  status=$?
  set -e
  if [ $status != 0 ]; then tail -n 20 "$WINDOWS_CACHE/$part.log" >&2; exit 1; fi
  touch "$WINDOWS_CACHE/$part.done"
done
rm -rf -- "${WINDOWS_CACHE:?}/work"
