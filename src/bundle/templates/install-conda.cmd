@echo off
rem Installs this bundle with no network. It needs neither Python nor conda on the machine.
rem Usage: install.cmd [--into ENV] [--models-into DIR] [--dry-run] [--force] [--prune] [--compile-bytecode] [--no-check]
rem Paths stay quoted and never pass through CALL or a block, so any character is safe in them.
setlocal DisableDelayedExpansion
set "HERE=%~dp0"
rem Wine's cmd drops a percent sign from that path. From inside the folder it is not needed.
if not exist "%HERE%explicit.txt" set "HERE=."
set "INTO=%CONDA_PREFIX%"
set "FLAGS="
set "DRY_RUN="
set "CHECK_ALL="

:next_argument
if "%~1"=="" goto check_machine
if "%~1"=="--dry-run" set "DRY_RUN=yes"
if "%~1"=="--dry-run" goto flag
if "%~1"=="--force" goto flag
if "%~1"=="--prune" goto flag
if "%~1"=="--compile-bytecode" goto flag
if "%~1"=="--no-check" goto flag
if "%~2"=="" goto usage
if /i "%~1"=="--models-into" goto models_into
if /i not "%~1"=="--into" goto usage
set "INTO=%~f2"
goto skip_value
:models_into
set "TORCHFERRY_MODELS_INTO=%~f2"
:skip_value
shift
shift
goto next_argument
:flag
set "FLAGS=%FLAGS% %~1"
shift
goto next_argument

:check_machine
if not defined INTO goto usage
rem A path that ended with a backslash would escape its closing quote.
if "%INTO:~-1%"=="\" set "INTO=%INTO:~0,-1%"
if exist "%HERE%\.torchferry\journal" goto unfinished
if /i "%PROCESSOR_ARCHITECTURE%%PROCESSOR_ARCHITEW6432%"=="x86" goto wrong_machine
set "STATE=%INTO%\.torchferry"
rem The list stays in the environment until conda has installed all of it.
set "LIST=%STATE%\linking.txt"
if exist "%INTO%\condabin" goto occupied
if exist "%INTO%\conda-meta" goto compare
if exist "%STATE%" goto compare
if not defined DRY_RUN rmdir "%INTO%" 2>nul
if not defined DRY_RUN if exist "%INTO%" goto occupied

:compare
pushd "%HERE%"
set "OWN_PATH=%INTO%;%INTO%\Library\mingw-w64\bin;%INTO%\Library\bin;%INTO%\Scripts;%PATH%"
if exist "%LIST%" goto whole
if exist "%INTO%\python.exe" goto plan
if not exist tools\assumed.txt goto whole
findstr /b /c:"python " tools\assumed.txt >nul
if "%ERRORLEVEL%"=="0" goto another_environment
goto whole
:plan
set "OUTER_PATH=%PATH%"
set "PATH=%OWN_PATH%"
"%INTO%\python.exe" -I tools\install.py --stage before --into "%INTO%\." %FLAGS%
set "STATUS=%ERRORLEVEL%"
set "PATH=%OUTER_PATH%"
if not "%STATUS%"=="0" goto done
if defined DRY_RUN goto done
if exist "%LIST%" goto install
goto finish

rem With no Python to compare the environment with the bundle, every package goes in.
rem certutil counts only if it passes a file that is known to be sound. Either way, the installer
rem checks every file once Python is there.
:whole
set "STATUS=0"
if defined DRY_RUN echo These would be installed:
if defined DRY_RUN findstr /b /c:"./" explicit.txt
if defined DRY_RUN goto done
set "CHECK_ALL=--check-all"
set "DAMAGED="
for /f "tokens=1,2" %%a in ("@EXPLICIT_SHA256@  ./explicit.txt") do certutil -hashfile "%%b" SHA256 2>nul | findstr /i "%%a" >nul || set "DAMAGED=%%b"
if defined DAMAGED goto begin
for /f "tokens=1,2" %%a in (SHA256SUMS) do certutil -hashfile "%%b" SHA256 2>nul | findstr /i "%%a" >nul || set "DAMAGED=%%b"
if defined DAMAGED goto damaged
:begin
mkdir "%STATE%" 2>nul
if not exist "%INTO%\conda-meta" type nul >"%STATE%\creating"
rem After a stop, a record may have been cut short.
if exist "%STATE%\creating" del /q "%INTO%\conda-meta\*.json" 2>nul
copy /y explicit.txt "%LIST%" >nul

rem micromamba repeats the packages' whole path inside its cache, which soon passes 260 characters.
rem So they are copied to a short folder on the environment's drive, and unpacked there.
:install
set "SCRATCH=%INTO:~0,2%\tf%RANDOM%"
if exist "%SCRATCH%" goto install
mkdir "%SCRATCH%" 2>nul
if not exist "%SCRATCH%" set "SCRATCH=%TEMP%\tf%RANDOM%%RANDOM%"
xcopy /e /i /q /y channel "%SCRATCH%\channel" >nul
copy /y "%LIST%" "%SCRATCH%\explicit.txt" >nul
mkdir "%INTO%\conda-meta" 2>nul
type nul >>"%INTO%\conda-meta\history"
set "MAMBA_LOG_LEVEL=error"
copy /y tools\*.exe "%SCRATCH%" >nul 2>nul
copy /y tools\*.dll "%SCRATCH%" >nul 2>nul
set "CONDA_PKGS_DIRS=%SCRATCH%\p"
set "MAMBA_ROOT_PREFIX=%SCRATCH%\root"
rem A conda.bat would end this script, so only a program counts.
set "TOOL="
for %%t in ("%CONDA_EXE%") do if /i "%%~xt"==".exe" set "TOOL=%%~t"
for %%t in (conda.exe mamba.exe micromamba.exe) do if not defined TOOL set "TOOL=%%~$PATH:t"
if "%TOOL%"=="" set "TOOL=%SCRATCH%\micromamba.exe"
set "STATUS=none"
if not exist "%TOOL%" goto tidy
pushd "%SCRATCH%"
"%TOOL%" install --yes --offline --prefix "%INTO%" --file explicit.txt
set "STATUS=%ERRORLEVEL%"
popd
:tidy
rmdir /s /q "%SCRATCH%" 2>nul
if "%STATUS%"=="none" goto no_tool
if not "%STATUS%"=="0" goto tool_failed
del /q "%LIST%"
:finish
set "PATH=%OWN_PATH%"
"%INTO%\python.exe" -I tools\install.py --stage after --into "%INTO%\." %CHECK_ALL% %FLAGS%
set "STATUS=%ERRORLEVEL%"
:done
popd
exit /b %STATUS%

:usage
echo error: Name an environment, or activate one. This bundle brings its own Python. 1>&2
echo hint: Usage: install.cmd [--into ENV] [--models-into DIR] [--dry-run] [--force] [--prune] [--compile-bytecode] [--no-check] 1>&2
exit /b 2
:wrong_machine
echo error: The bundle is for 64-bit Windows, and this is 32-bit. 1>&2
exit /b 1
:unfinished
echo error: The bundle is unfinished: torchferry was stopped while it was replacing the files. 1>&2
echo hint: Run that torchferry fetch again, which finishes it with no network. 1>&2
exit /b 1
:occupied
echo error: "%INTO%" is conda's own base environment, or is not a conda environment. 1>&2
echo hint: Name a new or empty folder with --into. 1>&2
exit /b 1
:another_environment
echo error: The bundle holds only what another environment lacked. "%INTO%" has no Python, and needs: 1>&2
type tools\assumed.txt 1>&2
echo hint: Nothing was changed. Name that environment with --into. 1>&2
goto failed
:damaged
echo error: The bundle is not whole: "%DAMAGED%" is missing or damaged. 1>&2
echo hint: Copy it again, or repair it on a connected machine with torchferry fetch --lock. 1>&2
goto failed
:no_tool
echo error: The machine has no conda, mamba or micromamba, and neither has the bundle. 1>&2
echo hint: Activate conda, or fetch the bundle again with a conda-forge mirror. 1>&2
goto failed
:tool_failed
echo error: "%TOOL%" failed. Its own messages, above, say why. 1>&2
:failed
popd
exit /b 1
