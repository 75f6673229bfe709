/* Makes up for two gaps in how Wine 8 checks certificates. Only the addon that is tested under Wine is linked with it. */
#include <windows.h>

#include <wincrypt.h>
#include <wininet.h>

__typeof__(CertCreateCertificateChainEngine) __real_CertCreateCertificateChainEngine;
__typeof__(CertVerifyCertificateChainPolicy) __real_CertVerifyCertificateChainPolicy;

/* Wine refuses this structure with the last field that it gained in Windows 8. */
BOOL WINAPI __wrap_CertCreateCertificateChainEngine(PCERT_CHAIN_ENGINE_CONFIG config, HCERTCHAINENGINE *engine) {
  const DWORD size_in_windows_7 = 80;
  if (config->cbSize > size_in_windows_7) config->cbSize = size_in_windows_7;
  return __real_CertCreateCertificateChainEngine(config, engine);
}

/* Wine ignores the flags that accept a certificate with no revocation list, but obeys an older one. */
BOOL WINAPI __wrap_CertVerifyCertificateChainPolicy(LPCSTR policy, PCCERT_CHAIN_CONTEXT chain,
                                                    PCERT_CHAIN_POLICY_PARA options, PCERT_CHAIN_POLICY_STATUS status) {
  if (policy == CERT_CHAIN_POLICY_SSL && (options->dwFlags & CERT_CHAIN_POLICY_IGNORE_ALL_REV_UNKNOWN_FLAGS)) {
    ((SSL_EXTRA_CERT_CHAIN_POLICY_PARA *)options->pvExtraPolicyPara)->fdwChecks |= SECURITY_FLAG_IGNORE_REVOCATION;
  }
  return __real_CertVerifyCertificateChainPolicy(policy, chain, options, status);
}
