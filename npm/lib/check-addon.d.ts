export interface AddonTarget {
  /** As `process.platform`, which is the default. */
  platform?: string
  /** As `process.arch`, which is the default. */
  arch?: string
  musl?: boolean
}

/** The addon that an app in `folder` would load on `target`. Throws `ADDON_UNAVAILABLE` if it is missing or wrong. */
export declare function checkAddon(folder: string, target?: AddonTarget): string

/** `checkAddon` as electron-builder's `afterPack` hook. It also fails if the addon was left inside the archive. */
export declare function afterPack(context: {
  appOutDir: string
  arch: number
  electronPlatformName: string
  packager: { getResourcesDir(appOutDir: string): string }
}): void

/** The system and CPU that a library was built for, such as `linux-x64`. */
export declare function readTarget(file: string): string
