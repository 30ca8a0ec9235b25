(* graphs SEED: builds random graphs of every kind of block, and says what the runtime counts. *)
open Probe

let count = 3000

let block (earlier : unit -> Obj.t) =
  match Random.int 12 with
  | 0 -> Obj.repr (Bytes.create (Random.int 40))
  | 1 -> Obj.repr (Random.float 1.)
  | 2 -> Obj.repr (Array.create_float (1 + Random.int 9))
  | 3 -> Obj.repr (Random.int64 99L)
  | 4 ->
      let a = earlier () and b = earlier () in
      Obj.repr (fun x y -> if x = y then a else b)
  | 5 ->
      let a = earlier () in
      let rec f n = if n = 0 then a else g (n - 1) and g n = f (n / 2) in
      Obj.repr (if Random.bool () then f else g)
  | 6 ->
      let a = earlier () in
      Obj.repr (lazy (Sys.opaque_identity a))
  | 7 ->
      (* It captures something, as OCaml 5's Obj.reachable_words would count a static closure. *)
      let a = earlier () in
      Obj.repr ((Sys.opaque_identity (fun b c d -> [ a; b; c; d ])) (earlier ()))
  | _ ->
      let size = if Random.int 100 = 0 then 100 + Random.int 400 else 1 + Random.int 5 in
      let made = Obj.new_block (Random.int 5) size in
      for i = 0 to size - 1 do
        Obj.set_field made i (if Random.int 4 = 0 then Obj.repr i else earlier ())
      done;
      made

let[@inline never] graph () =
  let blocks = Array.make count (Obj.repr 0) in
  for i = 0 to count - 1 do
    blocks.(i) <- block (fun () -> blocks.(max 0 (i - 1 - Random.int 200)))
  done;
  (* These close cycles. *)
  Array.iter
    (fun each ->
      if Obj.is_block each && Obj.tag each < 5 && Random.int 20 = 0 then
        Obj.set_field each 0 blocks.(Random.int count))
    blocks;
  ref (List.init 10 (fun _ -> blocks.(Random.int count)))

let () = Random.init (int_of_string Sys.argv.(1))
let first = graph ()

module Inner = struct
  let second = graph ()
end

let print_stat (stat : Gc.stat) =
  List.iter
    (fun (name, value) -> Printf.printf "stat %s %d\n" name value)
    [ ("minor_words", int_of_float stat.minor_words);
      ("promoted_words", int_of_float stat.promoted_words);
      ("major_words", int_of_float stat.major_words);
      ("minor_collections", stat.minor_collections);
      ("major_collections", stat.major_collections);
      ("compactions", stat.compactions);
      ("heap_words", stat.heap_words);
      ("top_heap_words", stat.top_heap_words);
      ("live_words", stat.live_words);
      ("live_blocks", stat.live_blocks);
      ("free_words", stat.free_words);
      ("fragments", stat.fragments) ]

let () =
  look_here ();
  Gc.compact ();
  Gc.full_major ();
  (* OCaml 5's Gc.stat collects first, so the stop has to come after it. *)
  let stat = Gc.stat () in
  look_here ();
  print_stat stat;
  List.iter
    (fun (name, root) -> Printf.printf "reachable %s %d\n" name (Obj.reachable_words (Obj.repr root)))
    [ ("first", first); ("Inner.second", Inner.second) ]
