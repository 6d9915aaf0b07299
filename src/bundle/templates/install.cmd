@echo off
rem Installs this bundle with no network.
rem Usage: install.cmd [--into ENV] [--python EXE] [--no-check]
rem Paths stay quoted and never pass through CALL or a block, so any character is safe in them.
setlocal DisableDelayedExpansion
set "INSTALLER=%~dp0tools\install.py"
rem Wine's cmd drops a percent sign from that path. From inside the folder it is not needed.
if not exist "%INSTALLER%" set "INSTALLER=tools\install.py"
set "NAMED="
set "INTO=."

:next_argument
if "%~1"=="" goto find_python
if /i "%~1"=="--python" set "NAMED=%~2"
if /i "%~1"=="--into" set "INTO=%~2"
shift
goto next_argument

rem Any Python 3 can run the installer, which then looks for the right one.
:find_python
set "RUNNER=%NAMED%"
if defined NAMED goto run
set "RUNNER=%INTO%\Scripts\python.exe"
if exist "%RUNNER%" goto run
set "RUNNER=%INTO%\python.exe"
if exist "%RUNNER%" goto run
set "RUNNER=python"
python -I -c "import venv" >nul 2>nul
if "%ERRORLEVEL%"=="0" goto run
set "RUNNER=py"
py -I -c "import venv" >nul 2>nul
if "%ERRORLEVEL%"=="0" goto run
echo error: No Python was found, and this bundle needs Python @SERIES@. 1>&2
echo hint: Name it with --python EXE, or fetch the bundle again with --with python. 1>&2
exit /b 1

:run
"%RUNNER%" -I "%INSTALLER%" %*
exit /b %ERRORLEVEL%
