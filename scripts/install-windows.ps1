<#
.SYNOPSIS
Downloads a release of loopx, verifies it, and lets it install itself. For `irm ... | iex`.

.DESCRIPTION
Takes the release from LOOPX_ARCHIVE_URL with LOOPX_ARCHIVE_SHA256, else from the folder
LOOPX_RELEASE_URL, else from the GitHub repository LOOPX_REPO at the tag LOOPX_REF.
Other variables go to `loopx self install`. Runs in Windows PowerShell 5.1, without admin rights.

.PARAMETER InstallRoot
The folder whose `releases` folder keeps each installed release.

.PARAMETER BinDir
The folder that gets loopx.exe.

.PARAMETER SkillsDir
The folder that gets the skills.

.PARAMETER SkipSkills
Installs the program alone.

.PARAMETER AddToUserPath
Adds the folder of loopx.exe to the user's PATH setting.
#>
param(
    [string]$InstallRoot,
    [string]$BinDir,
    [string]$SkillsDir,
    [switch]$SkipSkills,
    [switch]$AddToUserPath
)

# One block: a script cut short does not parse, and `iex` leaves no function or preference behind.
# It fails by `throw`, since `exit` would close the user's shell.
& {
    $ErrorActionPreference = 'Stop'
    $PSNativeCommandUseErrorActionPreference = $false
    $stampedRepo = '' # Stamped by package.sh.
    $attempts = 3
    $stallMilliseconds = 30000
    $onWindows = [Environment]::OSVersion.Platform -eq 'Win32NT'

    # An address without its password and query, which may be secrets.
    function Format-Address([string]$Url) {
        $Url -replace '\?.*' -replace '://[^/]*@', '://'
    }

    function Get-ArchiveName {
        if ($onWindows) {
            # The process's own variables describe the emulator, if it runs in one.
            $machine = [Environment]::GetEnvironmentVariable('PROCESSOR_ARCHITECTURE', 'Machine')
            $pattern = 'loopx-windows-{0}.zip'
        } else {
            $machine = uname -m
            $pattern = 'loopx-linux-{0}.tar.gz'
            if ((uname -s) -eq 'Darwin') { $pattern = 'loopx-macos-{0}.tar.gz' }
        }
        if ($machine -in 'AMD64', 'x86_64') { return $pattern -f 'x86_64' }
        if ($machine -in 'ARM64', 'aarch64') { return $pattern -f 'aarch64' }
        throw "there is no release for $machine"
    }

    # Redirects are followed here, because Windows PowerShell would follow one to plain HTTP.
    function Open-Response([uri]$Uri) {
        foreach ($hop in 1..10) {
            $request = [Net.WebRequest]::Create($Uri)
            $request.AllowAutoRedirect = $false
            $request.Timeout = $stallMilliseconds
            $request.ReadWriteTimeout = $stallMilliseconds
            $request.UserAgent = 'loopx-install'
            if ($Uri.IsLoopback) {
                $request.Proxy = New-Object Net.WebProxy
            } elseif ($env:HTTPS_PROXY -and $PSVersionTable.PSVersion.Major -lt 7) {
                $request.Proxy = New-Object Net.WebProxy $env:HTTPS_PROXY
            }
            try {
                $response = $request.GetResponse()
            } catch [Net.WebException] {
                $response = $_.Exception.Response
                if (-not $response) { throw }
            }
            if ([int]$response.StatusCode -notin 301, 302, 303, 307, 308) { return $response }
            $Uri = New-Object uri $Uri, $response.Headers['Location']
            $response.Close()
            if ($Uri.Scheme -ne 'https') { throw 'it redirects to an address that is not HTTPS' }
        }
        throw 'it redirects too often'
    }

    function Save-Body($Response, [string]$File) {
        $body = $Response.GetResponseStream()
        $buffer = New-Object byte[] 262144
        $output = [IO.File]::Create($File)
        $shown = -1
        try {
            while ($true) {
                try { $count = $body.Read($buffer, 0, $buffer.Length) }
                catch { throw 'the download was cut short' }
                if ($count -eq 0) { break }
                $output.Write($buffer, 0, $count)
                $percent = [int](100 * $output.Length / [Math]::Max($Response.ContentLength, $output.Length))
                if ($percent -ne $shown -and -not [Console]::IsOutputRedirected) {
                    Write-Progress 'Downloading loopx' -PercentComplete ($shown = $percent)
                }
            }
            if ($output.Length -lt $Response.ContentLength) { throw 'the download was cut short' }
        } finally {
            $output.Dispose()
            if ($shown -ge 0) { Write-Progress 'Downloading loopx' -Completed }
        }
    }

    function Save-Download([string]$Url, [string]$File) {
        $uri = $Url -as [uri]
        $address = Format-Address $Url
        if ($Url -like 'file:*' -and $uri) { return [IO.File]::Copy($uri.LocalPath, $File) }
        if (-not ($uri -and ($Url -like 'https://*' -or ($Url -like 'http://*' -and $uri.IsLoopback)))) {
            throw "'$address' is not HTTPS, file:, or HTTP on loopback"
        }
        foreach ($attempt in 1..$attempts) {
            $status = 200
            $response = $null
            try {
                $response = Open-Response $uri
                $status = [int]$response.StatusCode
                if ($status -ne 200) { throw "HTTP $status" }
                Save-Body $response $File
                break
            } catch {
                $cause = $_.Exception.GetBaseException().Message
                $transient = $status -in 200, 408, 429 -or $status -ge 500
                if ($attempt -eq $attempts -or -not $transient) { throw "could not download '$address': $cause" }
                Write-Warning "$cause; trying again"
                Start-Sleep $attempt
            } finally {
                if ($response) { $response.Close() }
            }
        }
        if ((Get-Content -LiteralPath $File -TotalCount 5) -match '^\s*<(!doctype|html|head|body)') {
            throw "'$address' is an HTML page, not a release's file; a proxy or a login page may be in the way"
        }
    }

    # Gives the archive's address and digest.
    function Find-Archive([string]$Scratch, [hashtable]$Variables) {
        if ($env:LOOPX_ARCHIVE_URL) {
            if (-not $env:LOOPX_ARCHIVE_SHA256) { throw 'LOOPX_ARCHIVE_URL has no digest; set LOOPX_ARCHIVE_SHA256' }
            return $env:LOOPX_ARCHIVE_URL, $env:LOOPX_ARCHIVE_SHA256
        }
        $folder = "$env:LOOPX_RELEASE_URL".TrimEnd('/')
        if (-not $folder) {
            $repo = if ($env:LOOPX_REPO) { $env:LOOPX_REPO } else { $stampedRepo }
            $ref = if ($env:LOOPX_REF) { $env:LOOPX_REF } else { 'latest' }
            if (-not $repo) {
                throw "this copy of the script does not know where releases are; use a release's copy, or set LOOPX_REPO or LOOPX_RELEASE_URL"
            }
            if ($repo -notmatch '^[A-Za-z0-9_-]+/[A-Za-z0-9._-]+$') { throw 'LOOPX_REPO is not OWNER/NAME' }
            if ($ref -notmatch '^[A-Za-z0-9][A-Za-z0-9._+-]*$') { throw "LOOPX_REF is not a release's tag" }
            if ($ref -match '^[0-9]') { $ref = "v$ref" }
            $folder = "https://github.com/$repo/releases/download/$ref"
            if ($ref -eq 'latest') { $folder = "https://github.com/$repo/releases/latest/download" }
            $Variables.LOOPX_REPO = $repo
        } elseif ($env:LOOPX_REF -and $env:LOOPX_REF -ne 'latest') {
            Write-Warning 'LOOPX_REF is ignored, since LOOPX_RELEASE_URL names one release'
        }
        $name = Get-ArchiveName
        $sums = Join-Path $Scratch 'SHA256SUMS'
        Save-Download "$folder/SHA256SUMS" $sums
        foreach ($line in [IO.File]::ReadAllLines($sums)) {
            $digest, $listed = $line.Trim() -split '\s+\*?', 2
            if ($listed -ceq $name) { return "$folder/$name", $digest }
        }
        throw "the release's SHA256SUMS has no digest for $name"
    }

    function Assert-Digest([string]$File, [string]$Digest, [string]$Address) {
        $hash = [Security.Cryptography.SHA256]::Create().ComputeHash([IO.File]::ReadAllBytes($File))
        $found = [BitConverter]::ToString($hash).Replace('-', '').ToLowerInvariant()
        if ($found -ne $Digest) { throw "'$Address' has the wrong digest: expected $Digest, found $found" }
    }

    # Gives the path of the program.
    function Expand-Program([string]$Archive, [string]$Scratch) {
        if (-not $onWindows) {
            tar -xzf $Archive -C $Scratch loopx
            if ($LASTEXITCODE) { throw 'could not unpack loopx from the archive' }
            return Join-Path $Scratch 'loopx'
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        $program = Join-Path $Scratch 'loopx.exe'
        $zip = [IO.Compression.ZipFile]::OpenRead($Archive)
        try {
            $entry = $zip.GetEntry('loopx.exe')
            if (-not $entry) { throw 'could not unpack loopx from the archive' }
            [IO.Compression.ZipFileExtensions]::ExtractToFile($entry, $program)
        } finally {
            $zip.Dispose()
        }
        $program
    }

    function Invoke-Install([string]$Program, [hashtable]$Variables) {
        # Windows PowerShell can take a program's warning for an error.
        $ErrorActionPreference = 'Continue'
        $version = try { & $Program --version } catch { '' }
        if ("$version" -notlike 'loopx *') { throw 'the downloaded loopx does not run on this machine' }
        $arguments = @('self', 'install', '--promote')
        if ($AddToUserPath) { $arguments += '--add-to-user-path' }
        $before = @{}
        try {
            foreach ($name in $Variables.Keys) {
                $before[$name] = [Environment]::GetEnvironmentVariable($name)
                Set-Item "Env:$name" $Variables[$name]
            }
            & $Program @arguments
            if ($LASTEXITCODE) { throw "loopx self install exited with $LASTEXITCODE" }
        } finally {
            foreach ($name in $before.Keys) {
                if ($before[$name]) { Set-Item "Env:$name" $before[$name] } else { Remove-Item "Env:$name" }
            }
        }
    }

    function Resolve-Folder([string]$Path) {
        $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
    }

    $variables = @{}
    if ($InstallRoot) { $variables.LOOPX_RELEASES_DIR = [IO.Path]::Combine((Resolve-Folder $InstallRoot), 'releases') }
    if ($BinDir) { $variables.LOOPX_BIN_DIR = Resolve-Folder $BinDir }
    if ($SkillsDir) { $variables.LOOPX_SKILLS_DIR = Resolve-Folder $SkillsDir }
    if ($SkipSkills) { $variables.LOOPX_INSTALL_SKILL = '0' }

    $scratch = Join-Path ([IO.Path]::GetTempPath()) "loopx-install.$([guid]::NewGuid())"
    $protocols = [Net.ServicePointManager]::SecurityProtocol
    try {
        # Zero leaves the choice to the system; older defaults lack TLS 1.2.
        if ([int]$protocols) { [Net.ServicePointManager]::SecurityProtocol = $protocols -bor 3072 }
        $null = [IO.Directory]::CreateDirectory($scratch)
        $url, $digest = Find-Archive $scratch $variables
        $address = Format-Address $url
        $digest = $digest -replace '^sha256:'
        if ($digest -notmatch '^[0-9a-f]{64}$') { throw "the digest for '$address' is not a SHA-256" }
        Write-Host "downloading $address"
        $archive = Join-Path $scratch 'archive'
        Save-Download $url $archive
        Assert-Digest $archive $digest $address
        Invoke-Install (Expand-Program $archive $scratch) $variables
    } finally {
        [Net.ServicePointManager]::SecurityProtocol = $protocols
        Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction SilentlyContinue
    }
}
